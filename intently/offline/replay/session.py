"""`session`: Jannach et al.'s protocol, on the whole log or on density subsamples."""

from statistics import fmean

import numpy as np
import polars as pl

from intently.app.jobs.replay_spec import ReplaySpec, Reveal
from intently.core.query import Query
from intently.offline.cases import density, session
from intently.offline.cases.history import IS_PURCHASE, Case, NoCases
from intently.offline.replay.player import Player, Question, Turn, query_for


def play(history: pl.DataFrame, player: Player) -> None:
    spec, events = player.spec, session.views_and_first_purchases(history)
    if not events.select(IS_PURCHASE.any()).item():
        raise NoCases("The `session` protocol predicts purchases, and the log has none.")
    player.note(
        f"Each purchase is ranked among {spec.k} random items, by models that have seen other "
        "visitors' futures. That flatters every strategy; the timeline protocol does neither."
    )
    random = np.random.default_rng(spec.seed)
    if not spec.density:
        player.findings.statistics["whole log"] = density.statistics(events)
        _play_one(events, _items(history, player.catalog.product_ids()), player, random)
    for least in spec.density:
        name, described = f"{least}-{least}", []
        for _ in range(spec.subsamples):
            sample, drawn = density.subsample(events, least, spec.subsample_purchases, random)
            if sample.is_empty():
                player.note(f"No visitors and items have {least} purchases each: {name} is empty.")
                break
            described.append(density.statistics(sample))
            _play_one(sample, _items(sample, []), player, random, name, len(described) - 1)
            if not drawn:
                player.note(f"All of {name} fits in one subsample, so there is only that one.")
                break
        if described:
            means = {row: fmean(one[row] for one in described) for row in described[0]}
            player.findings.statistics[name] = means
    if not player.findings.statistics:
        raise NoCases("No visitors and items have that many purchases each. Lower --density.")


def _items(events: pl.DataFrame, listed: list[str]) -> list[str]:
    logged = events["item_id"].drop_nulls().unique(maintain_order=True)
    return list(dict.fromkeys([*logged, *listed]))


def _play_one(
    events: pl.DataFrame,
    items: list[str],
    player: Player,
    random: np.random.Generator,
    name: str | None = None,
    subsample: int = 0,
) -> None:
    spec = player.spec
    events = session.split(events, spec.split or session.TRAINING_SHARE)
    targets = player.sample(session.target_purchases(events))
    targets = targets.with_columns(
        number=pl.int_range(pl.len()) + subsample * spec.subsample_purchases
    )
    if len(items) <= spec.k:
        player.note(f"The shop has under {spec.k + 1} items, so a purchase stands among fewer.")
    models = player.train(events.filter(~pl.col("test")))
    cases = session.cases(events, targets, items, spec.reveal, spec.k, random)
    turns = (_turn(reveal, case, spec) for reveal, case in cases)
    player.play(models, turns, len(targets) * len(spec.reveal), name)


def _turn(reveal: Reveal, case: Case, spec: ReplaySpec) -> Turn:
    base = Query(**case.query)
    return case, [
        Question(reveal.name, variant.label, case.targets, query_for(base, variant, p=reveal.p))
        for variant in spec.strategies
    ]
