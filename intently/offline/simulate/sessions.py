"""What a simulated visitor does in a session, step by step."""

import numpy as np
import polars as pl
from numpy.random import Generator

from intently.core.events import Kind
from intently.core.fields import MINUTE, SECOND
from intently.offline.simulate.stock import Flags, Numbers, Stock, chance
from intently.offline.simulate.visits import Visits, choose

# In the sessions that are flagged, an event of this type on this item.
Step = tuple[Flags, Kind, Numbers]


def act(random: Generator, stock: Stock, visits: Visits, end: int) -> pl.DataFrame:
    """session (a row of the visits), kind, item and time of each event.

    Each session opens, browses and closes. Browsing takes up the length that is left. An event that
    names no item has the session's goal as its `item`.
    """
    size = len(visits)
    opening = _opening(random, visits)
    room = visits.length - _count(opening)
    closing = _closing(random, stock, visits, room)
    browser = np.arange(size).repeat(room - _count(closing))

    browsing = (browser, Kind.VIEW, _browse(random, stock, visits, browser))
    before, after = (
        [(np.flatnonzero(flags), kind, items[flags]) for flags, kind, items in steps]
        for steps in (opening, closing)
    )
    parts = [*before, browsing, *after]
    session = np.concatenate([rows for rows, _, _ in parts])
    kinds = np.concatenate([np.full(len(rows), kind) for rows, kind, _ in parts])
    item = np.concatenate([items for _, _, items in parts])
    events = pl.DataFrame({"session": session, "kind": kinds, "item": item})
    time = _times(random, visits, np.sort(session), _count(closing, Kind.PURCHASE), end)
    return events.sort("session", maintain_order=True).with_columns(time=time)


def _count(steps: list[Step], only: Kind | None = None) -> Numbers:
    counts: Numbers = np.sum([flags for flags, kind, _ in steps if only in (None, kind)], axis=0)
    return counts


def _opening(random: Generator, visits: Visits) -> list[Step]:
    way = random.random(len(visits))
    return [
        ((visits.length > 2) & chance(random, 0.06, len(visits)), Kind.CONTEXT, visits.goal),
        ((visits.length > 1) & (way < 0.5), Kind.NAVIGATE, visits.goal),
        ((visits.length > 1) & (way > 0.78), Kind.SEARCH, visits.goal),
    ]


def _closing(random: Generator, stock: Stock, visits: Visits, room: Numbers) -> list[Step]:
    """The cart and the order, as far as they fit into the room that each session has."""
    size, goal = len(visits), visits.goal
    companion = np.where(
        chance(random, 0.6, size),
        stock.companion[goal],
        stock.in_category(random, stock.companion_category[goal]),
    )
    # An item in an order takes three events: view, cart and purchase.
    carts = (visits.buys | chance(random, 0.1, size)) & (room >= 3)
    buys = carts & visits.buys
    # Cheap things are added to dear ones more often than the other way round.
    tempting = np.where(stock.price[companion] > 2 * stock.price[goal], 0.2, 0.6)
    pairs = carts & chance(random, tempting, size) & (room >= 6) & (companion != goal)
    tops_up = buys & chance(random, 0.15, size) & (room >= 6 + 3 * pairs)
    tops_up &= (visits.staple != goal) & (visits.staple != companion)
    regrets = chance(random, 0.15, size)
    wishes = ~carts & chance(random, 0.07, size) & (room >= 2)
    return [
        (carts | wishes, Kind.VIEW, goal),
        (wishes, Kind.WISHLIST, goal),
        (carts, Kind.CART, goal),
        (pairs, Kind.VIEW, companion),
        (pairs, Kind.CART, companion),
        (tops_up, Kind.VIEW, visits.staple),
        (tops_up, Kind.CART, visits.staple),
        (pairs & regrets, Kind.UNCART, companion),
        (carts & ~buys & regrets, Kind.UNCART, goal),
        (buys, Kind.PURCHASE, goal),
        (buys & pairs & ~regrets, Kind.PURCHASE, companion),
        (tops_up, Kind.PURCHASE, visits.staple),
    ]


def _browse(random: Generator, stock: Stock, visits: Visits, session: Numbers) -> Numbers:
    """The item of each view. Views of one session stand together."""
    size, goal = len(session), visits.goal[session]
    loyal = visits.loyal[session] & chance(random, 0.7, size)
    item = choose(random, stock, goal, loyal, visits.colour[session])
    whim = random.random(size)
    strays, looks_ahead, returns = whim < 0.08, (whim >= 0.08) & (whim < 0.14), whim > 0.9
    item[strays] = stock.anywhere(random, int(strays.sum()))
    item[looks_ahead] = stock.in_category(random, stock.companion_category[goal[looks_ahead]])
    item[returns] = goal[returns]
    # A second look at something from before the last view.
    earlier = np.arange(size) - random.integers(2, 5, size)
    again = chance(random, 0.12, size) & (earlier >= session.searchsorted(session))
    item[again] = item[earlier[again]]
    return item


def _times(
    random: Generator, visits: Visits, session: Numbers, purchases: Numbers, end: int
) -> Numbers:
    last = visits.length.cumsum() - 1
    first = last - visits.length + 1
    pause = random.lognormal(np.log(30 * SECOND), 0.8, len(session)).clip(SECOND, 10 * MINUTE)
    # An order closes its session, and its items are bought in one instant.
    pause[np.arange(len(session)) > (last - purchases + 1)[session]] = 0
    clock = pause.astype(np.int64).cumsum()
    elapsed = clock - clock[first][session]
    # A session that would outlast the log is hurried.
    pace = np.minimum(1, (end - 1 - visits.start) / np.maximum(elapsed[last], 1))
    times: Numbers = visits.start[session] + (elapsed * pace[session]).astype(np.int64)
    return times
