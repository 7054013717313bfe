"""What leaves the ledger: the old, the erased, and dates from a clock that was ahead.

A click that leaves is added to its tally, which names nobody.
"""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from intently.core.clients import client_id
from intently.core.fields import DAY
from intently.offline.earnings.ledger import (
    Ledger,
    Subtotals,
    add_to_subtotals,
    add_to_tallies,
    chunks,
    execute,
)
from intently.offline.earnings.sales import Additions, Sale
from intently.storage.database.connection import upsert
from intently.storage.database.earnings import (
    WINDOW,
    allowances,
    claims,
    clicks,
    earning_click,
    lists,
    logins,
    members,
    proxies,
    purchases,
    sales,
    subtotals,
    tallies,
)
from intently.storage.database.erasures import erasures


def expire(ledger: Ledger) -> None:
    ledger.change(lists.delete(), lists.c.expires <= ledger.time)
    _close_clicks(ledger, clicks.c.time <= ledger.since)
    for table in (purchases, logins, members):
        ledger.change(table.delete(), table.c.time <= ledger.since)
    for table in (allowances, proxies):
        ledger.change(table.delete(), table.c.client < client_id(ledger.since))
        ledger.change(table.delete(), table.c.client >= client_id(ledger.future))


def erase(ledger: Ledger) -> None:
    """It reads whole tables, so it runs only after new erasures."""
    if ledger.credited.erasures == ledger.erasures.version:
        return

    def erased(person: sa.Column[Any]) -> sa.ColumnElement[bool]:
        time = person.table.c.time
        covered = (time <= erasures.c.until) | (time >= ledger.future)
        return (person == erasures.c.pseudonym) & covered

    for person in clicks.c["visitor", "customer"]:
        _close_clicks(ledger, erased(person))
    for table in (lists, clicks):
        ledger.change(table.update().values(member=None), erased(table.c.member))
    for table, people in (
        (purchases, ("visitor", "customer", "page")),
        (claims, ("visitor", "customer")),
        (logins, ("visitor", "customer")),
        (members, ("member",)),
    ):
        for person in table.c[people]:
            ledger.change(table.delete(), erased(person))
    with ledger.writing() as connection:
        ledger.credited.erasures = ledger.erasures.version
        ledger.credited.save(connection)


def redate(ledger: Ledger) -> None:
    """Move what was filed while the clock was ahead to the present, once the clock is back."""
    time = ledger.time
    for wrong in ledger.read(sa.select(tallies).where(tallies.c.day >= ledger.future // DAY)):
        right = ledger.tally(time, wrong.placement, wrong.test, wrong.arm)
        moved = lists.update().values(tally=right, time=time, expires=ledger.expiry(time))
        ledger.change(moved, lists.c.tally == wrong.id)
        for table in (clicks, sales):
            ledger.change(table.update().values(tally=right), table.c.tally == wrong.id)
        parts: Subtotals = {
            (row.kind, right, row.name, row.currency): row._asdict()
            for row in ledger.find(subtotals.c.tally, [wrong.id])
        }
        with ledger.writing() as connection:
            add_to_subtotals(connection, parts)
            connection.execute(subtotals.delete().filter_by(tally=wrong.id))
            add_to_tallies(connection, {right: wrong._asdict()})
            connection.execute(tallies.delete().filter_by(id=wrong.id))
    for table in (clicks, purchases, logins, members):
        ledger.change(table.update().values(time=time), table.c.time >= ledger.future)


def _close_clicks(ledger: Ledger, which: sa.ColumnElement[bool]) -> None:
    """Add these clicks and what they earned to the tallies. Nothing can then count them again."""
    if not (closing := list(dict.fromkeys(ledger.read(sa.select(clicks).where(which))))):
        return
    times = [click.time for click in closing]
    paid = purchases.c["key", "currency", "amount", "refunded"]
    possible = sa.select(earning_click(), *paid).where(
        purchases.c.counted,
        purchases.c.product.in_(sa.select(clicks.c.product).where(which)),
        purchases.c.time.between(min(times), max(times) + WINDOW),
    )
    earned: dict[int, list[Sale]] = defaultdict(list)
    for click_id, *values in ledger.read(possible):
        earned[click_id].append({one.name: value for one, value in zip(paid, values, strict=True)})
    settle = purchases.update().filter_by(key=sa.bindparam("_key")).values(product=None)
    for some in chunks(closing):
        additions, sold = Additions(), []
        for click in some:
            about = {"tally": click.tally, "product": click.product, "rules": click.rules}
            if its := earned[click.id]:
                first = min(one["key"] for one in its)
                additions.add_sales(its := [one | about | {"click": first} for one in its])
                sold += its
            if its or click.counted:
                additions.count(**about, clicks=1)
        with ledger.writing() as connection:
            additions.save(connection)
            execute(connection, upsert(connection, sales).on_conflict_do_nothing(), sold)
            execute(connection, settle, [{"_key": one["key"]} for one in sold])
            clicked = lists.c.id.in_({click.list for click in some})
            connection.execute(lists.update().where(clicked).values(items=b""))
            connection.execute(clicks.delete().where(clicks.c.id.in_([one.id for one in some])))
