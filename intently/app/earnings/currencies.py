"""Which amounts may be added up."""

from typing import NamedTuple

import sqlalchemy as sa

from intently.storage.database.earnings import LISTS, purchases, subtotals


class Currencies(NamedTuple):
    main: str | None  # the one that `revenue` is in, unless a report asks for another
    unnamed: str | None  # what an amount that came without a currency is in, if that is known

    def of(self, stored: str) -> str | None:
        """The currency of an amount in the ledger."""
        return stored or self.unnamed


def currencies(connection: sa.Connection, own: str | None) -> Currencies:
    """`own` is the shop's setting. Without it, the shop's purchases tell."""
    if own:
        return Currencies(own, own)
    used = sa.union_all(
        sa.select(purchases.c.currency).where(purchases.c.counted),
        sa.select(subtotals.c.currency).where(subtotals.c.kind == LISTS),
    ).subquery()
    code = used.c.currency
    commonest = sa.select(code).where(code != "").group_by(code)
    named = connection.scalars(commonest.order_by(sa.func.count().desc(), code)).all()
    return Currencies(named[0] if named else None, named[0] if len(named) == 1 else None)
