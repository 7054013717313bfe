"""From the two lists of each case to one sentence about a draft."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from intently.app.jobs.draft import DraftResult
from intently.offline.replay.metrics import RESAMPLES

FEWEST_VISITORS = 20  # below this, resampling gives an interval that is too narrow
# A difference that only this few visitors make is one time in sixteen or more all on one side.
_FEWEST_MOVED = 6


class Paired(NamedTuple):
    """One case: the recall of its list as it is, and with the draft."""

    visitor: str
    current: float
    draft: float
    is_changed: bool


def judged(pairs: Sequence[Paired], goal: str) -> DraftResult:
    """`goal` says in words what the lists should have held."""
    names, current, draft, changed = map(np.array, zip(*pairs, strict=True))
    visitors = np.unique(names, return_inverse=True)[1]
    gains, cases = np.bincount(visitors, draft - current), np.bincount(visitors)
    interval = None
    if len(cases) >= FEWEST_VISITORS:
        # Whole visitors are drawn, since one person's cases are not independent.
        drawn = np.random.default_rng(0).integers(len(cases), size=(RESAMPLES, len(cases)))
        low, high = np.percentile(gains[drawn].sum(1) / cases[drawn].sum(1), [2.5, 97.5])
        interval = float(low), float(high)
    result = DraftResult(
        cases=len(pairs),
        visitors=len(cases),
        current=current.mean(),
        draft=draft.mean(),
        difference=(draft - current).mean(),
        interval=interval,
        changed_lists=changed.sum(),
        sentence="",
    )
    result.sentence = _sentence(result, goal, int((~np.isclose(gains, 0)).sum()))
    return result


def _sentence(found: DraftResult, goal: str, moved: int) -> str:
    """`moved` counts the visitors whose recall the draft changes."""
    lists = f"{found.cases:,} past list{'s' * (found.cases != 1)}"
    if not found.changed_lists:
        return f"The draft changes none of {lists}, which held {found.current:.1%} of {goal}."
    start = f"The draft changes {found.changed_lists:,} of {lists}."
    if not moved:
        return f"{start} With it or without, they held {found.current:.1%} of {goal}."
    figures = (
        f"{start} They would have held {found.draft:.1%} of {goal}, against {found.current:.1%} "
        f"now: a {'cost' if found.difference < 0 else 'gain'} of "
        f"{abs(found.difference) * 100:.1f} points of recall"
    )
    if not found.interval:
        return f"{figures}. With so few visitors ({found.visitors}), that may be chance."
    low, high = found.interval
    figures += f" (95% interval {low * 100:+.1f} to {high * 100:+.1f})"
    is_clear = (low > 0 or high < 0) and moved >= _FEWEST_MOVED
    return f"{figures}." if is_clear else f"{figures}, which may be chance."
