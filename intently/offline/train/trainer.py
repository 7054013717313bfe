"""What a trainer is, and how a set of them is run."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from intently.offline.progress import Report

# A trainer that needs "progress" gets one of these, to call as progress(done, total).
Progress = Callable[[int, int], None]


class TooLittleData(Exception):
    """The log is too small for one model. The message says what it lacks; the others train."""


@dataclass(frozen=True)
class Trainer:
    name: str  # a field of `Models`, or a result that only other trainers need
    train: Callable[..., Any]
    needs: Sequence[str]  # the arguments of `train`: inputs, or other trainers' results
    label: str  # for progress
    weight: float = 1  # roughly, its percentage of the time that all trainers take
    used_by_auto: bool = True  # if not, it is skipped where models only train the ranker


def in_order(trainers: Iterable[Trainer], inputs: Collection[str]) -> list[Trainer]:
    """The trainers as they are listed, except that each waits for those that it needs."""
    waiting, ordered, known = list(trainers), [], {*inputs, "progress"}
    while waiting:
        if not (ready := [one for one in waiting if known.issuperset(one.needs)]):
            lacking = {need for one in waiting for need in one.needs} - known
            raise ValueError(f"No trainer can make {', '.join(sorted(lacking))}.")
        waiting.remove(ready[0])
        ordered.append(ready[0])
        known.add(ready[0].name)
    return ordered


def run(
    trainers: Iterable[Trainer], inputs: Mapping[str, Any], kept: Collection[str], report: Report
) -> tuple[dict[str, Any], list[str]]:
    """The inputs and results whose names are in `kept`, and a note for each result that is None
    for too little data. Any other result is freed after its last use."""
    ordered, results, notes = in_order(trainers, inputs), dict(inputs), []
    parts = report.split(*(trainer.weight for trainer in ordered))
    for done, (trainer, part) in enumerate(zip(ordered, parts, strict=True), 1):
        results["progress"] = progress = partial(part, trainer.label)
        progress(0, 1)
        try:
            results[trainer.name] = trainer.train(*(results[need] for need in trainer.needs))
        except TooLittleData as reason:
            results[trainer.name] = None
            notes.append(str(reason))
        progress(1, 1)
        needed = {need for later in ordered[done:] for need in later.needs}
        results = {name: one for name, one in results.items() if name in needed or name in kept}
    return results, list(dict.fromkeys(notes))
