"""Our own protocol: cut the log at one instant, and request lists as later sessions unfold."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from intently.core.fields import to_datetime
from intently.offline.cases.history import IS_PURCHASE, IS_VIEW, Case, to_event

TRAINING_SHARE = 0.85
FIRST_VIEWS = 5


@dataclass(frozen=True, slots=True)
class Moment:
    case: Case
    new_targets: list[str]  # those that the visitor has not touched
    touched_since_cut: list[str]  # the store may have let these expire; the log has not


def cut_time(history: pl.DataFrame, share: float) -> int | None:
    """The time of the purchase that has this share before it; without purchases, of the view."""
    for kind in (IS_PURCHASE, IS_VIEW):
        if len(times := history.select(pl.col("timestamp").filter(kind))["timestamp"]):
            return int(times[int(share * len(times))])
    return None


def purchase_requests(history: pl.DataFrame, cut: int, goal: pl.Expr = IS_PURCHASE) -> pl.DataFrame:
    """Before each buying session, and after each of its first views that precede any intent.

    Like `next_view_requests`, it gives row, person, views and targets, in time order. A
    request with no views comes just before its row's event; any other, just after.
    """
    decided = pl.col("type").is_in(["cart", "purchase"]).cum_sum().over("session") > 0
    later = _after(history, cut).with_columns(views=IS_VIEW.cum_sum().over("session"))
    targets = (
        later.filter(goal)
        .group_by("session")
        .agg(targets=pl.col("item_id").unique(maintain_order=True))
    )
    before = later.filter(pl.col("row") == pl.col("session")).with_columns(pl.col("views") * 0)
    after = later.filter(IS_VIEW & ~decided & (pl.col("views") <= FIRST_VIEWS))
    return _requests(pl.concat([before, after]).join(targets, on="session"))


def next_view_requests(history: pl.DataFrame, cut: int) -> pl.DataFrame:
    """After each view that another follows in its session."""
    views = _after(history, cut).filter(IS_VIEW)
    views = views.with_columns(
        views=pl.col("row").cum_count().over("session"),
        next=pl.col("item_id").shift(-1).over("session"),
    )
    return _requests(views.drop_nulls("next").with_columns(targets=pl.concat_list("next")))


def search_requests(history: pl.DataFrame, cut: int) -> pl.DataFrame:
    """After each search. Its targets are the items viewed or taken before the session's next."""
    is_search = pl.col("type") == "search"
    later = _after(history, cut).with_columns(search=is_search.cum_sum().over("session"))
    targets = (
        later.filter(pl.col("type").is_in(["view", "cart", "purchase"]))
        .group_by("session", "search")
        .agg(targets=pl.col("item_id").unique(maintain_order=True))
    )
    searches = later.filter(is_search).with_columns(views=1)
    return _requests(searches.join(targets, on=["session", "search"]))


def with_known(requests: pl.DataFrame, history: pl.DataFrame, cut: int) -> pl.DataFrame:
    trained = history.filter(pl.col("timestamp") < cut)["owner"].unique().implode()
    known = pl.col("visitor_id").is_in(trained) | pl.col("owner").is_in(trained)
    return requests.with_columns(known=known)


def moments(history: pl.DataFrame, cut: int, requests: pl.DataFrame) -> Iterator[Moment]:
    """Each request, with the events that have to be sent before it.

    A list depends on nobody else's live events, so only those of these visitors are played.
    """
    involved = pl.concat([requests["visitor_id"], requests["owner"]]).unique().implode()
    own = history.filter(pl.col("owner").is_in(involved))
    earlier = own.filter(pl.col("timestamp") < cut).drop_nulls("item_id")
    before_cut = {
        owner: set(items) for owner, items in earlier.group_by("owner").agg("item_id").iter_rows()
    }
    since_cut: dict[str, dict[str, None]] = defaultdict(dict)
    viewed: dict[int, list[str]] = defaultdict(list)
    events = own.filter(pl.col("timestamp") >= cut).iter_rows(named=True)
    event = next(events, None)
    for number, request in enumerate(requests.iter_rows(named=True)):
        send = []
        while event and event["row"] < request["row"] + (request["views"] > 0):
            send.append(to_event(event))
            if event["item_id"]:
                since_cut[event["owner"]][event["item_id"]] = None
            if event["type"] == "view":
                viewed[event["session"]].append(event["item_id"])
            event = next(events, None)
        owners = (request["visitor_id"], request["owner"])
        touched = since_cut[owners[0]] | since_cut[owners[1]]
        known = [touched, *(before_cut.get(owner, ()) for owner in owners)]
        query = {name: request[name] for name in ("visitor_id", "user_id", "session_id")}
        case = Case(
            number=number,
            visitor=request["person"],
            session_id=request["session_id"],
            known=request["known"],
            views=request["views"],
            shown=viewed[request["session"]][-FIRST_VIEWS:],
            targets=request["targets"],
            send=send,
            query=query | {"at": to_datetime(request["timestamp"])},
        )
        new = [item for item in case.targets if not any(item in seen for seen in known)]
        yield Moment(case, new, list(touched))


def _after(history: pl.DataFrame, cut: int) -> pl.DataFrame:
    """The sessions that start at or after the cut."""
    return history.filter(pl.col("session") >= history["timestamp"].search_sorted(cut, "left"))


def _requests(rows: pl.DataFrame) -> pl.DataFrame:
    ids = ["person", "owner", "visitor_id", "user_id", "session", "session_id"]
    return rows.select("row", "views", "targets", "timestamp", *ids).sort("row", "views")
