"""Jannach et al.'s protocol: hold out each buyer's last purchases, and reveal some views."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import polars as pl

from intently.app.jobs.replay_spec import Reveal
from intently.core.fields import to_datetime
from intently.offline.cases.history import IS_PURCHASE, IS_VIEW, Case, to_event

TRAINING_SHARE = 0.9


def views_and_first_purchases(history: pl.DataFrame) -> pl.DataFrame:
    """The paper knows no logins, so each session goes to its person, whole."""
    purchases = history.filter(IS_PURCHASE).unique(["person", "item_id"], keep="first")
    return (
        pl.concat([history.filter(IS_VIEW), purchases])
        .sort("row")
        .with_columns(
            visitor_id="person",
            user_id=pl.lit(None, pl.String),
            logged_session_id="session_id",
            session_id=pl.col("session").cast(pl.String),
        )
    )


def split(events: pl.DataFrame, share: float) -> pl.DataFrame:
    """Add `test`: the session of a person's first test purchase, and all their later ones."""
    held = 1 - Fraction(share).limit_denominator(10_000)  # so that 10% of 10 is 1, not 1.0000001
    count = pl.len().over("person").cast(pl.Int64)
    tested = (count * held.numerator + held.denominator - 1) // held.denominator
    first = events.filter(IS_PURCHASE).filter(
        pl.int_range(pl.len()).over("person") == count - tested
    )
    marked = events.join(
        first.select("person", first_test="session"), on="person", how="left", maintain_order="left"
    )
    return marked.with_columns(test=(pl.col("session") >= pl.col("first_test")).fill_null(False))


def target_purchases(events: pl.DataFrame) -> pl.DataFrame:
    trained = events.filter(~pl.col("test"))["person"].unique().implode()
    return events.filter(IS_PURCHASE & pl.col("test")).with_columns(
        known=pl.col("person").is_in(trained)
    )


def cases(
    events: pl.DataFrame,
    targets: pl.DataFrame,
    items: Sequence[str],
    reveals: Sequence[Reveal],
    k: int,
    random: np.random.Generator,
) -> Iterator[tuple[Reveal, Case]]:
    """Each target among k items that its visitor never bought, once for each reveal."""
    own = events.filter(pl.col("person").is_in(targets["person"].implode()))
    sessions = targets.group_by("person", "session", maintain_order=True)
    by_person = {key[0]: frame for key, frame in own.group_by("person")}
    for (person, session), bought in sessions:
        rows = by_person[person].rows(named=True)
        ever_bought = {row["item_id"] for row in rows if row["type"] == "purchase"}
        previous: dict[int, list[dict[str, object]]] = {}
        for row in rows:
            if row["type"] == "view" and row["session"] < session:
                previous.setdefault(row["session"], []).append(row)
        current = [row for row in rows if row["session"] == session]
        browsing = current[: [row["type"] for row in current].index("purchase")]
        lineups = [_lineup(item, items, ever_bought, k, random) for item in bought["item_id"]]
        for reveal in reveals:
            earlier = [previous[one] for one in sorted(previous)][::-1][: reveal.p][::-1]
            revealed = [row for views in earlier for row in views] + browsing[: reveal.v]
            fresh = f"replay-{session}-{reveal.name}"
            at = to_datetime((browsing[: reveal.v] or current[:1])[-1]["timestamp"])
            query = {"visitor_id": fresh, "user_id": person, "session_id": str(session), "at": at}
            case = Case(
                number=0,
                visitor=person,
                session_id=current[0]["logged_session_id"],
                known=bought["known"][0],
                views=len(browsing[: reveal.v]),
                shown=[row["item_id"] for row in browsing[: reveal.v]],
                targets=[],
                send=[to_event(row, visitor_id=fresh) for row in revealed if row["test"]],
                query=query,
            )
            for number, item, lineup in zip(
                bought["number"], bought["item_id"], lineups, strict=True
            ):
                yield (
                    reveal,
                    replace(
                        case, number=number, targets=[item], query=query | {"candidates": lineup}
                    ),
                )
                case = replace(case, send=[])


def _lineup(
    target: str, items: Sequence[str], bought: set[str], k: int, random: np.random.Generator
) -> list[str]:
    """Shuffled, so that a strategy that keeps the given order does not favour the target."""
    drawn = random.choice(len(items), min(len(items), k + len(bought)), replace=False)
    lineup = [items[index] for index in drawn.tolist() if items[index] not in bought][:k]
    lineup.insert(int(random.integers(len(lineup) + 1)), target)
    return lineup
