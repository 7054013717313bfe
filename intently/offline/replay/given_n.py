"""`given-n`: Zanker and Jessenitschnig's protocol."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from intently.app.jobs.replay_spec import ReplaySpec, Variant
from intently.core.query import Query
from intently.core.strategies.options import PRIORITY, WEIGHTS, Peer
from intently.offline.cases import given_n
from intently.offline.cases.history import NoCases
from intently.offline.replay.player import Player, Question, Turn, query_for
from intently.offline.replay.result import Row


def play(history: pl.DataFrame, player: Player) -> None:
    spec, ratings = player.spec, given_n.ratings_of_buyers(history)
    if ratings.is_empty():
        raise NoCases("The `given-n` protocol predicts purchases, and the log has none.")
    learnable = ratings.filter(pl.col("domain") != "buy").group_by("session").len()
    if not (learnable["len"] >= min(spec.n)).any():
        raise NoCases(
            f"The `given-n` protocol learns from {min(spec.n)} or more views, menu entries or "
            "search words of a buying session, and no session in the log has that many."
        )
    player.findings.statistics = given_n.statistics(ratings)
    users = player.sample(given_n.buyers(history, ratings), spec.draws)
    # Strategies that learn from the same domains get the same draws.
    groups: dict[tuple[str, ...], list[Variant]] = {}
    for variant in spec.strategies:
        domains = (variant.options.domain,) if variant.strategy == "knn" else given_n.LEARNED
        if not set(domains) <= set(given_n.LEARNED):
            raise NoCases(f"{variant.label} has nothing to learn from: use view, nav or ctx.")
        groups.setdefault(domains, []).append(variant)
    total = len(groups) * len(spec.n) * len(users) * spec.draws
    player.play(player.train(history), _turns(users, groups, spec), total)


def _turns(
    users: pl.DataFrame, groups: dict[tuple[str, ...], list[Variant]], spec: ReplaySpec
) -> Iterator[Turn]:
    for domains, variants in groups.items():
        for n in spec.n:
            for case in given_n.draws(users, domains, n, spec.draws, spec.seed):
                base = peer = None
                if case.send:
                    fields = dict(case.query)
                    peer = Peer(**fields.pop("without_peer"))
                    base = Query(**fields, n=spec.length)
                yield (
                    case,
                    [
                        Question(
                            f"given{n}",
                            variant.label,
                            case.targets,
                            base and query_for(base, variant, d_rec=d_rec, without_peer=peer),
                            d_rec,
                        )
                        for d_rec in spec.d_rec
                        for variant in variants
                    ],
                )


def suggested_options(rows: Sequence[Row], spec: ReplaySpec) -> dict[str, Any] | None:
    """The domains, ordered and weighted by their own recall on the smallest learning set."""
    domains = {one.label: one.options.domain for one in spec.strategies if one.strategy == "knn"}
    recalls = {
        domains[row.strategy]: row.recall
        for row in rows
        if row.strategy in domains
        and (row.slice, row.d_rec) == (f"given{min(spec.n)}", spec.d_rec[0])
        and row.recall
    }
    if not recalls:
        return None
    order = sorted(recalls, key=recalls.__getitem__, reverse=True)
    # The measured domains trade their levels and their total weight; the others keep theirs.
    ordered, total = iter(order), sum(WEIGHTS[domain] for domain in order)
    return {
        "priority": [[next(ordered)] if level[0] in recalls else level for level in PRIORITY],
        "weights": {one: round(total * recalls[one] / sum(recalls.values()), 2) for one in order},
    }
