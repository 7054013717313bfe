"""Which rows of an events table belong to people who were erased."""

from collections.abc import Mapping

import polars as pl

from intently.core.erasures import Erasures

# At a shared computer, what a customer does while logged in is theirs and not the browser's.
OWNER = pl.coalesce("user_id", "visitor_id")
_TIME = pl.col("timestamp")


def erased_owners(
    events: pl.LazyFrame, erasures: Erasures, whole: pl.LazyFrame | None = None
) -> dict[str, int]:
    """The erased ids in these events, each with the time up to which its events are hidden.

    A customer's erasure covers the browsers seen beside them, even those that turn up only later.
    If `events` is a part of the log, `whole` tells which ids are other customers'.
    """
    if not (latest := max((record.until for record in erasures.records), default=0)):
        return {}
    owners = events.filter(latest >= _TIME).select(OWNER).unique().collect(engine="streaming")
    erased: dict[str, int] = {}
    for part in owners.iter_slices():
        ids = part.to_series().to_list()
        erased |= {who: at for who, at in zip(ids, erasures.times(ids), strict=True) if at}
    hidden = events.filter(is_hidden(erased))
    for customer, browser in browsers_of(hidden, events if whole is None else whole):
        erased[browser] = max(erased[customer], erased.get(browser, 0))
    return erased


def is_hidden(erased: Mapping[str, int]) -> pl.Expr:
    if not erased:
        return pl.lit(False)
    return OWNER.replace_strict(erased, default=-1, return_dtype=pl.Int64) >= _TIME


def browsers_of(own: pl.LazyFrame, events: pl.LazyFrame) -> list[tuple[str, str]]:
    """Each customer in `own` with each browser beside them, but no id that is a customer's too."""
    user, visitor = pl.col("user_id"), pl.col("visitor_id")
    pairs = own.filter(user != visitor).select(user, visitor).unique().collect(engine="streaming")
    if pairs.is_empty():
        return []
    customers = events.select(user).filter(user.is_in(pairs["visitor_id"].implode())).unique()
    pairs = pairs.filter(~visitor.is_in(customers.collect(engine="streaming")["user_id"].implode()))
    return pairs.sort(user, visitor).rows()
