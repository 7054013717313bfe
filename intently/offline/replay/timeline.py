"""`timeline`: what a shop would really have got, with the whole catalog to choose from."""

import polars as pl

from intently.app.jobs.replay_spec import AS_SERVED, KnownEvents, ReplaySpec
from intently.core.fields import to_datetime, to_micros
from intently.core.query import MAX_EXCLUDED, Query
from intently.offline.cases import timeline
from intently.offline.cases.history import IS_PURCHASE, NoCases
from intently.offline.replay.player import Player, Question, Turn, query_for
from intently.offline.replay.result import COLD_ITEMS, known_events_in_words


def play(history: pl.DataFrame, player: Player) -> None:
    spec = player.spec
    cut = timeline.cut_time(history, spec.split or timeline.TRAINING_SHARE)
    if cut is None:
        raise NoCases("The log has no purchases and no views, so there is nothing to predict.")
    cut = player.findings.cut = to_micros(spec.cut) if spec.cut else cut
    when = f"{to_datetime(cut):%Y-%m-%d %H:%M:%S} UTC"
    training = history.filter(pl.col("timestamp") < cut)
    if training.is_empty():
        raise NoCases(f"No event comes before the cut at {when}. Choose a later one with --cut.")
    if history.select(IS_PURCHASE.any()).item():
        requests, wanted = timeline.purchase_requests(history, cut), "a purchase"
    else:
        requests, wanted = timeline.next_view_requests(history, cut), "two views"
        player.note("The log has no purchases, so each list's target is the visitor's next view.")
    if requests.is_empty():
        raise NoCases(
            f"No session that starts at or after the cut at {when} has {wanted}. "
            "Choose an earlier one with --cut."
        )
    requests = player.sample(timeline.with_known(requests, history, cut))
    listed = player.catalog.product_ids() if player.catalog.is_listed else []
    player.findings.catalog_size = len(listed) or history["item_id"].drop_nulls().n_unique()
    warm = set(training["item_id"].drop_nulls().unique())
    rounds: list[KnownEvents | None] = [*spec.known_events] or [None]
    for known_events in rounds:
        size = min(known_events, len(training)) if isinstance(known_events, int) else len(training)
        known, unknown = training.tail(size), training.head(len(training) - size)
        if isinstance(known_events, int) and known_events > size:
            player.note(f"Only {size:,} events come before the cut, so no training had more.")
        if len(unknown) and not listed:
            player.note("There is no catalog, so lists hold only the items of the known events.")
        about = f"With {known_events_in_words(known_events)}: " if spec.known_events[1:] else ""
        models = player.train(known, about) if size else player.untrained()
        moments = timeline.moments(history, cut, timeline.with_known(requests, known, cut))
        forgotten = _items_by_owner(unknown, requests)
        turns = (_turn(moment, spec, warm, forgotten) for moment in moments)
        player.play(models, turns, len(requests), known_events=known_events)


def _items_by_owner(events: pl.DataFrame, requests: pl.DataFrame) -> dict[str, list[str]]:
    """What the visitors and customers of the requests touched in these events, latest last."""
    involved = pl.concat([requests["visitor_id"], requests["owner"]]).unique().implode()
    own = events.filter(pl.col("owner").is_in(involved)).drop_nulls("item_id")
    latest = own.unique(["owner", "item_id"], keep="last", maintain_order=True)
    return dict(latest.group_by("owner").agg("item_id").iter_rows())


def _turn(
    moment: timeline.Moment, spec: ReplaySpec, warm: set[str], forgotten: dict[str, list[str]]
) -> Turn:
    """`warm` items have an event before the cut. `forgotten` is what each owner touched before
    the known events, which the engine cannot leave out by itself."""
    case, questions = moment.case, []
    served = Query(**case.query, n=spec.length)
    anything = served.model_copy(update={"max_seen": spec.length})
    for variant in spec.strategies:
        questions.append(Question("all", variant.label, case.targets, query_for(anything, variant)))
        if variant.strategy == "auto":
            label = variant.label + AS_SERVED
            questions.append(Question("all", label, case.targets, query_for(served, variant)))
    if targets := moment.new_targets:
        earlier = [item for owner in served.owners for item in forgotten.get(owner, ())]
        exclude = list(dict.fromkeys([*earlier, *moment.touched_since_cut]))[-MAX_EXCLUDED:]
        new = served.model_copy(update={"max_seen": 0, "exclude": exclude})
        cold = [item for item in targets if item not in warm]
        also = {COLD_ITEMS: cold} if cold else {}
        questions += [
            Question("discovery", variant.label, targets, query_for(new, variant), also=also)
            for variant in spec.strategies
        ]
    return case, questions
