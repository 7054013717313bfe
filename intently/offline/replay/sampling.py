"""Which of a protocol's cases are asked."""

import polars as pl

from intently.offline.cases.history import NoCases, sample_visitors
from intently.offline.replay.player import Player


def chosen(rows: pl.DataFrame, player: Player, cases_each: int = 1) -> pl.DataFrame:
    spec = player.spec
    if spec.known_only and (rows := rows.filter("known")).is_empty():
        raise NoCases("The training part knows none of the tested visitors. Drop --known-only.")
    sample = sample_visitors(rows, spec.max_cases // cases_each, spec.seed)
    if len(sample) < len(rows):
        player.note(
            f"Of {len(rows) * cases_each:,} cases, a random sample of visitors with "
            f"{len(sample) * cases_each:,} was asked. Raise --max-cases for more."
        )
    return sample
