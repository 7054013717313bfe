"""CoOccur (Jannach et al.): the highest P(i | c) over the context items c."""

import numpy as np

from intently.core.kernels import Doubles, Ints, Longs, Scratch, kernel, scratch
from intently.core.strategies.evidence import met_more_than_once
from intently.core.strategies.reasons import Reason, strongest_origin
from intently.core.strategies.scores import RequestContext, Sparse
from intently.core.strategies.trending import plain_reason


def cooccur(request: RequestContext) -> Sparse:
    table = request.models.cooccurrence
    if table is None:
        return Sparse()
    context, partners = request.profile.context(request.options.p), table.partners
    zeros = scratch(len(partners))

    def reason(row: int) -> Reason:
        known = context[context < len(partners)]
        weights = 1 / np.maximum(table.sessions[known], 1)
        item = strongest_origin(row, known, weights, partners, table.together)
        # The table counts sessions, which may all be one visitor's.
        if item is None or not met_more_than_once(request.models, row, item):
            return plain_reason(request.models, row)
        return Reason("viewed_together" if request.models.has_views else "bought_together", item)

    counts = partners.offsets, partners.values, table.together, table.sessions
    return Sparse(*_highest(context, *counts, zeros), reason)


@kernel
def _highest(
    context: Ints, offsets: Longs, partners: Ints, together: Ints, sessions: Ints, best: Scratch
) -> tuple[Ints, Doubles]:
    context = context[context < len(sessions)]
    rows = np.empty((offsets[context + 1] - offsets[context]).sum() + 1, np.uint32)
    count = 0
    for item in context:
        start, end = offsets[item], offsets[item + 1]
        counts, all_sessions = together[start:end], sessions[item]
        for position, partner in enumerate(partners[start:end].view(np.uint32)):
            rows[count] = partner
            count += (best[partner] == 0) & (counts[position] > 0)  # 0 after an erasure
            best[partner] = max(best[partner], counts[position] / all_sessions)
    scores = np.empty(count)
    for index in range(count):
        scores[index], best[rows[index]] = best[rows[index]], 0
    return rows[:count].view(np.int32), scores
