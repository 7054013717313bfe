"""What leaves the ledger: the old, the erased, and dates from a clock that was ahead.

A click that leaves is added to its tally, which names nobody.
"""

from collections import Counter, defaultdict
from typing import Any

import sqlalchemy as sa

from intently.core.clients import client_id
from intently.core.fields import DAY
from intently.offline.earnings.ledger import Ledger, add_to_tallies, chunks, execute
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
        right = ledger.tally(time // DAY, wrong.placement, wrong.test, wrong.arm)
        moved = lists.update().values(tally=right, time=time, expires=ledger.expiry(time))
        ledger.change(moved, lists.c.tally == wrong.id)
        ledger.change(clicks.update().values(tally=right), clicks.c.tally == wrong.id)
        with ledger.writing() as connection:
            add_to_tallies(connection, {right: wrong._asdict()})
            connection.execute(tallies.delete().filter_by(id=wrong.id))
    for table in (clicks, purchases, logins, members):
        ledger.change(table.update().values(time=time), table.c.time >= ledger.future)


def _close_clicks(ledger: Ledger, which: sa.ColumnElement[bool]) -> None:
    """Add these clicks and what they earned to the tallies. Nothing can then count them again."""
    if not (closing := list(dict.fromkeys(ledger.read(sa.select(clicks).where(which))))):
        return
    times = [click.time for click in closing]
    possible = sa.select(earning_click(), purchases.c.key, purchases.c.amount).where(
        purchases.c.counted,
        purchases.c.product.in_(sa.select(clicks.c.product).where(which)),
        purchases.c.time.between(min(times), max(times) + WINDOW),
    )
    earned: dict[int, dict[int, float]] = defaultdict(dict)
    for click_id, key, amount in ledger.read(possible):
        earned[click_id][key] = amount
    settle = purchases.update().filter_by(key=sa.bindparam("_key")).values(product=None)
    for some in chunks(closing):
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        for click in some:
            if (amounts := earned[click.id].values()) or click.counted:
                added: dict[str, Any] = {"bought": int(bool(amounts)), "revenue": sum(amounts)}
                counts[click.tally].update(added, clicks=1)
        with ledger.writing() as connection:
            add_to_tallies(connection, counts)
            execute(connection, settle, [{"_key": key} for one in some for key in earned[one.id]])
            clicked = lists.c.id.in_({click.list for click in some})
            connection.execute(lists.update().where(clicked).values(items=b""))
            connection.execute(clicks.delete().where(clicks.c.id.in_([one.id for one in some])))
