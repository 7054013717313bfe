"""Which of `auto`'s signals put an item where it is: the score is taken again without each."""

import numpy as np

from intently.core.auto.candidates import BLEND_WEIGHTS, TREND_WEIGHT, Source
from intently.core.auto.features import BLEND_FLOOR, FEATURES
from intently.core.auto.ranker import scores_of
from intently.core.kernels import Doubles, FloatTable
from intently.core.profile.interests import NEVER
from intently.core.snapshot.signals import Trees


def _sources(*parts: str) -> dict[str, float]:
    names = [source.name.lower() for source in Source]
    chosen = [name for name in names if name.startswith(parts)]
    return dict.fromkeys([*chosen, *(f"{name}_share" for name in chosen)], 0)


# For each signal, what its features are for an item that it says nothing about.
SIGNALS = {
    "own": dict.fromkeys(("now", "past", "views_now", "dwell", "views", "purchases"), 0.0)
    | {"left_in_cart": 0, "habit": 0, "steps_ago": 2 * NEVER}
    | dict.fromkeys(("days_since_touch", "days_since_purchase", "days_behind"), NEVER),
    "bought": _sources("bought_last", "bought_now", "bought_past"),
    "together": _sources(
        *(f"{link}_{when}" for link in ("next", "near") for when in ("last", "now", "past")),
        *("sknn", "ease"),
    ),
    "words": _sources("next_words", "near_words", "bought_words"),
    "features": _sources("matching")
    | dict.fromkeys(("alike_now", "alike_past", "category_now", "category_past"), 0),
    "visits": _sources("fch"),
    "taste": _sources("bpr_list") | {"bpr": 0},
    "trend": dict.fromkeys(("trend", "interest", "sales", "lasting_sales", "order_share"), 0.0),
}


def losses(features: FloatTable, trees: Trees | None, best_trend: float) -> Doubles:
    """For one candidate, how much lower its score is without each of the SIGNALS."""
    value = dict(zip(FEATURES, features[:, 0].tolist(), strict=True))
    blend = np.exp(value["blend"]) - BLEND_FLOOR
    parts = {"trend": TREND_WEIGHT * value["trend"] / best_trend}
    for source in Source:
        name = f"{source.name.lower()}_share"
        parts[name] = BLEND_WEIGHTS[source] * min(value[name], 1)
    # What is left of the blend is the visitor's own interest in the item.
    parts["now"] = max(blend - sum(parts.values()), 0) if value["days_behind"] < NEVER else 0
    variants = [value]
    for blank in SIGNALS.values():
        rest = max(blend - sum(parts.get(name, 0) for name in blank), 0)
        variants.append(value | blank | {"blend": np.log(rest + BLEND_FLOOR)})
    table = np.array([list(one.values()) for one in variants], np.float32)
    scores = scores_of(trees, np.ascontiguousarray(table.T))
    lost: Doubles = scores[0] - scores[1:]
    return lost
