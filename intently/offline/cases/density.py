"""Jannach et al.'s subsamples, and the figures by which their Table 1 describes them."""

from bisect import bisect_right

import numpy as np
import polars as pl

from intently.offline.cases.history import IS_PURCHASE, IS_VIEW


def subsample(
    events: pl.DataFrame, least: int, most: int, random: np.random.Generator
) -> tuple[pl.DataFrame, bool]:
    """The events of people and items that have `least` purchases each among themselves.

    If they have more than `most` purchases, people are drawn at random. Says whether they were.
    """
    core = _core(events.filter(IS_PURCHASE).select("person", "item_id"), least)
    if drawn := len(core) > most:
        people = core["person"].unique(maintain_order=True)
        people, whole = people.gather(random.permutation(len(people))), core

        def core_of(count: int) -> pl.DataFrame:
            return _core(whole.filter(pl.col("person").is_in(people[:count].implode())), least)

        core = core_of(bisect_right(range(len(people)), most, key=lambda n: len(core_of(n))) - 1)
    kept = (pl.col(name).is_in(core[name].unique().implode()) for name in core.columns)
    return events.filter(*kept), drawn


def statistics(events: pl.DataFrame) -> dict[str, float]:
    purchases = events.filter(IS_PURCHASE)
    people, sessions = events["person"].n_unique(), events["session"].n_unique()
    per_item = np.sort(purchases.group_by("item_id").len()["len"].to_numpy().astype(np.float64))
    places = 2 * np.arange(1, len(per_item) + 1) - len(per_item) - 1
    return {
        "Users": people,
        "Items": events["item_id"].n_unique(),
        "Purchases": len(purchases),
        "Views": len(events.filter(IS_VIEW)),
        "Sessions per user": sessions / people,
        "Session length": len(events) / sessions,
        "Gini index of purchases": float(places @ per_item / (len(per_item) * per_item.sum())),
        "Least purchases per buyer": int(
            purchases.group_by("person").len()["len"].to_numpy().min()
        ),
        "Least purchases per bought item": int(per_item[0]),
    }


def _core(purchases: pl.DataFrame, least: int) -> pl.DataFrame:
    while True:
        kept = purchases.filter(pl.len().over("person") >= least, pl.len().over("item_id") >= least)
        if len(kept) == len(purchases):
            return kept
        purchases = kept
