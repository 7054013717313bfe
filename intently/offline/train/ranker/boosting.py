"""LightGBM's ranker, fitted to correct the fixed blend, and laid out as arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import lightgbm
import numpy as np

from intently.core.auto.layout import current_layout
from intently.core.auto.ranker import DEPTH
from intently.core.kernels import Mask
from intently.core.snapshot.models import Trees
from intently.offline.train.ranker.examples import Example

TREES = 100
# The share of negative candidates that is kept. More cost time and do not improve the ranker.
_SAMPLED = 0.25
PARAMETERS = {
    "objective": "lambdarank",
    "lambdarank_truncation_level": 20,
    "learning_rate": 0.12,
    "max_depth": DEPTH,
    "num_leaves": 2**DEPTH,
    "min_data_in_leaf": 800,
    "lambda_l2": 100,
    "feature_fraction": 0.5,
    "max_bin": 31,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def fit(examples: Sequence[Example], seed: int, threads: int) -> lightgbm.Booster | None:
    """None if no example has a wanted item among its candidates."""
    if not (lists := list(_lists(examples, np.random.default_rng(seed)))):
        return None
    features = np.concatenate([example.features[kept] for example, kept, _ in lists])
    layout = current_layout()
    sizes = [int(kept.sum()) for _, kept, _ in lists]
    data = lightgbm.Dataset(
        features,
        np.concatenate([example.wanted[kept] for example, kept, _ in lists]).astype(np.float32),
        group=sizes,
        weight=np.repeat([weight for _, _, weight in lists], sizes),
        init_score=features[:, layout.columns["blend"]].astype(np.float64),
    )
    # The cases are few. On a machine that also serves, more threads mostly wait for each other.
    parameters = PARAMETERS | {"seed": seed, "num_threads": threads or 1}
    parameters["monotone_constraints"] = [feature.direction for feature in layout.features]
    return lightgbm.train(parameters, data, TREES)


def _lists(
    examples: Sequence[Example], random: np.random.Generator
) -> Iterator[tuple[Example, Mask, float]]:
    """Each case as it was, and again without its seen items, which would otherwise teach little
    about new ones. A list weighs as much as the recall that is at stake in it."""
    for example in examples:
        wanted, seen = example.wanted, example.seen
        kept = wanted | (random.random(len(wanted)) < _SAMPLED)
        if wanted.any():
            yield example, kept, min(wanted.sum(), 10) / example.targets
        if seen.any() and (new := (wanted & ~seen).sum()):
            yield example, kept & ~seen, min(new, 10) / example.new_targets


def to_trees(booster: lightgbm.Booster) -> Trees:
    grown = booster.dump_model()["tree_info"]
    nodes = 2**DEPTH - 1
    features = np.zeros((len(grown), nodes), np.int32)
    thresholds = np.zeros((len(grown), nodes), np.float32)
    leaves = np.zeros((len(grown), nodes + 1), np.float32)

    def lay(tree: int, place: int, node: dict[str, Any]) -> None:
        if place >= nodes:
            leaves[tree, place - nodes] = node["leaf_value"]
            return
        if "split_feature" in node:
            # Rounded down, a threshold parts 32-bit features exactly as it did in 64 bits.
            rounded = np.float32(node["threshold"])
            if float(rounded) > node["threshold"]:
                rounded = np.nextafter(rounded, np.float32(-np.inf))
            features[tree, place], thresholds[tree, place] = node["split_feature"], rounded
        # A leaf that ends early stands on both sides, down to the full depth.
        lay(tree, 2 * place + 1, node.get("left_child", node))
        lay(tree, 2 * place + 2, node.get("right_child", node))

    for tree, info in enumerate(grown):
        lay(tree, 0, info["tree_structure"])
    return Trees(current_layout().names, features.ravel(), thresholds, leaves)
