"""`timeline`: what a shop would really have got, with the whole catalog to choose from."""

import polars as pl

from intently.app.jobs.replay_spec import AS_SERVED, ReplaySpec
from intently.core.fields import to_datetime, to_micros
from intently.core.query import MAX_EXCLUDED, Query
from intently.offline.cases import timeline
from intently.offline.cases.history import IS_PURCHASE, NoCases
from intently.offline.replay.player import Player, Question, Turn, query_for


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
    models = player.train(training)
    listed = player.catalog.product_ids() if player.catalog.is_listed else []
    player.findings.catalog_size = len(listed) or history["item_id"].drop_nulls().n_unique()
    moments = timeline.moments(history, cut, requests)
    player.play(models, (_turn(moment, spec) for moment in moments), len(requests))


def _turn(moment: timeline.Moment, spec: ReplaySpec) -> Turn:
    case, questions = moment.case, []
    served = Query(**case.query, n=spec.length)
    anything = served.model_copy(update={"max_seen": spec.length})
    for variant in spec.strategies:
        questions.append(Question("all", variant.label, case.targets, query_for(anything, variant)))
        if variant.strategy == "auto":
            label = variant.label + AS_SERVED
            questions.append(Question("all", label, case.targets, query_for(served, variant)))
    if moment.new_targets:
        exclude = moment.touched_since_cut[-MAX_EXCLUDED:]
        new = served.model_copy(update={"max_seen": 0, "exclude": exclude})
        questions += [
            Question("discovery", variant.label, moment.new_targets, query_for(new, variant))
            for variant in spec.strategies
        ]
    return case, questions
