"""Before the ledger forgets an experiment's visitors, what they did is added to its record."""

import sqlalchemy as sa

from intently.app.earnings.currencies import currencies
from intently.app.experiments.outcomes import outcomes
from intently.app.experiments.records import follow
from intently.core.fields import MINUTE
from intently.offline.earnings.ledger import Ledger, chunks
from intently.storage.database.earnings import buying_member, members, purchases, reading
from intently.storage.database.experiments import Record
from intently.storage.storage import Storage

# Working out results reads every purchase, so visitors leave an hour's worth at a time.
_AHEAD = 60 * MINUTE


def keep_results(ledger: Ledger, storage: Storage) -> None:
    """Call it before anything expires. A visitor is added and deleted in one transaction."""
    follow(storage, ledger.time)
    if not ledger.read(sa.select(members.c.test).where(members.c.time <= ledger.since).limit(1)):
        return
    joined_by = ledger.since + _AHEAD
    leaving = members.c.time <= joined_by
    with reading(storage.database) as connection:
        tests = set(connection.scalars(sa.select(members.c.test).where(leaving).distinct()))
        records = [one for one in Record.find(connection) if one.id in tests]
        named = currencies(connection, storage.settings.currency).of
        found = outcomes(connection, records, named, joined_by)
    for test, kept in found.items():
        with ledger.writing() as connection:
            connection.execute(members.delete().where(members.c.test == test, leaving))
            claimed = sa.select(purchases.c.key).where(buying_member(test).is_not(None))
            kept.counted = {
                key
                for some in chunks(kept.counted)
                for key in connection.scalars(claimed.where(purchases.c.key.in_(some)))
            }
            kept.keep(connection, test)
