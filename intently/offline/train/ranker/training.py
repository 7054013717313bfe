"""Learn a ranker, check it on held-out time, and keep it only if it beat the fixed blend."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from intently.app.catalog.database import CatalogDatabase
from intently.app.ranking.trees import scores_of
from intently.app.settings import Shop, Training
from intently.app.snapshot.format import Recalls, SelfCheck
from intently.app.snapshot.models import Models
from intently.app.snapshot.signals import Trees
from intently.offline.checks.size import LEAST_VISITS
from intently.offline.frames import Events
from intently.offline.progress import Report
from intently.offline.train.ranker.boosting import fit, to_trees
from intently.offline.train.ranker.lessons import Lesson, choose_goal, stretches

_LIST = 10
_STAGE = "Learning auto"


def train_ranker(
    events: Events,
    catalog: CatalogDatabase,
    train_before: Callable[[int], Models],
    settings: Training,
    report: Report,
    shop: Shop | None = None,
) -> tuple[Trees | None, SelfCheck]:
    if not (chosen := choose_goal(events)):
        reason = f"under {LEAST_VISITS} visits have a view, a cart or a purchase"
        return None, SelfCheck(uses="blend", reason=reason)
    goal, cuts = chosen
    found: list[list[Lesson]] = []
    report(_STAGE, 0, len(cuts) + 2)
    for lessons in stretches(events, catalog, goal, cuts, train_before, settings.seed, shop):
        found.append(lessons)
        report(_STAGE, len(found), len(cuts) + 2)
    held_out, earlier = (found or [[]])[0], [lesson for older in found[1:] for lesson in older]
    trial = fit(earlier, settings.seed, settings.threads)
    report(_STAGE, len(cuts) + 1, len(cuts) + 2)
    trees, check = None, SelfCheck(uses="blend", reason="the log is too short to hold out time")
    if trial:
        ranker, blend = recalls(held_out, to_trees(trial)), recalls(held_out, None)
        better = ranker.all + ranker.discovery > blend.all + blend.discovery
        if better and (final := fit(earlier + held_out, settings.seed, settings.threads)):
            trees = to_trees(final)
        check = SelfCheck(
            uses="ranker" if trees else "blend",
            reason="it did better on held-out time",
            goal=goal,
            cases=len(earlier) + len(held_out),
            held_out_cases=len(held_out),
            ranker=ranker,
            blend=blend,
        )
    report(_STAGE, len(cuts) + 2, len(cuts) + 2)
    return trees, check


def recalls(lessons: Sequence[Lesson], trees: Trees | None) -> Recalls:
    """Recall@10 as the `timeline` protocol counts it, by the walk that serves."""
    every, new = [], []
    for lesson in lessons:
        scores = scores_of(trees, np.ascontiguousarray(lesson.features.T))
        order = np.argsort(-scores, kind="stable")
        every.append(lesson.wanted[order[:_LIST]].sum() / lesson.targets)
        if lesson.new_targets:
            unseen = order[~lesson.seen[order]]
            new.append(lesson.wanted[unseen[:_LIST]].sum() / lesson.new_targets)
    return Recalls(all=fmean(every or [0]), discovery=fmean(new or [0]))
