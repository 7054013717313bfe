"""`auto`'s reason for an item: the signal that its score owes most to, with the evidence."""

import numpy as np

from intently.core.auto.features.source_scores import BLEND_FLOOR
from intently.core.auto.layout import current_layout
from intently.core.auto.parts import Signal
from intently.core.auto.ranker import scores_of
from intently.core.kernels import Floats
from intently.core.profile.interests import NEVER
from intently.core.snapshot.models import Models, Trees
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext
from intently.core.strategies.trending import plain_reason

_NOTICEABLE = 1e-3


def reason_for(request: RequestContext, row: int, features: Floats, trees: Trees | None) -> Reason:
    """`features` [feature] are the row's. A signal with no evidence to show yields to the next."""
    losses = _losses(features, trees, request.models)
    for signal in sorted(losses, key=lambda one: (losses[one], one.name), reverse=True):
        if losses[signal] > _NOTICEABLE and (reason := signal.reason(request, row)):
            return reason
    return plain_reason(request.models, row)


def _losses(features: Floats, trees: Trees | None, models: Models) -> dict[Signal, float]:
    """How much lower the score is when each signal's features are blank."""
    layout = current_layout()
    value = dict(zip(layout.names, features.tolist(), strict=True))
    blend = np.exp(value["blend"]) - BLEND_FLOOR
    weights, trend_weight = layout.sources.weights(models)
    parts = {"trend": trend_weight * value["trend"]}
    for score, weight in zip(layout.sources.scores, weights.tolist(), strict=True):
        parts[f"{score.name}_share"] = weight * min(value[f"{score.name}_share"], 1)
    # What is left of the blend is the visitor's own interest in the item.
    parts["now"] = max(blend - sum(parts.values()), 0) if value["days_behind"] < NEVER else 0
    variants = [value]
    for blank in layout.blanks.values():
        rest = max(blend - sum(parts.get(name, 0) for name in blank), 0)
        variants.append(value | blank | {"blend": np.log(rest + BLEND_FLOOR)})
    table = np.array([list(one.values()) for one in variants], np.float32)
    scores = scores_of(trees, np.ascontiguousarray(table.T))
    return dict(zip(layout.blanks, (scores[0] - scores[1:]).tolist(), strict=True))
