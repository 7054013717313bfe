"""Each arm compared with the control, in figures and in a sentence."""

from collections.abc import Mapping
from typing import Literal, get_args

from pydantic import BaseModel, Field

from intently.app.earnings.intervals import (
    Interval,
    Sample,
    difference_interval,
    mean_interval,
    share_interval,
    width,
)

# The chance that a test of equal arms ever shows a difference, in any arm and measure.
ALPHA = 0.05

Measure = Literal["clicked", "credited", "ordered", "spent"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
SHARES: tuple[Measure, ...] = ("clicked", "ordered")
# A strip can take credit for sales that would have come anyway, so only these make a winner.
OVERALL: tuple[Measure, ...] = ("spent", "ordered")

_WORDS: dict[Measure, tuple[str, str]] = {  # for less, and for more
    "spent": ("spend less in the shop", "spend more in the shop"),
    "ordered": ("order less often", "order more often"),
    "clicked": ("click the list less often", "click the list more often"),
    "credited": ("spend less through the list", "spend more through the list"),
}


class Estimate(BaseModel):
    """A mean over an arm's visitors."""

    value: float
    interval: Interval | None = None
    difference: Interval | None = Field(None, description="This arm's value less the control's.")

    @property
    def sign(self) -> int:
        low, high = self.difference or (0, 0)
        return (low > 0) - (high < 0)


Estimates = dict[str, dict[Measure, Estimate]]


def estimate(samples: Mapping[str, Mapping[Measure, Sample]]) -> Estimates:
    """`samples` is by arm, with the control first."""
    control = next(iter(samples.values()))
    alpha = ALPHA / len(MEASURES) / (len(samples) - 1)

    def one(measure: Measure, sample: Sample) -> Estimate:
        found = Estimate(value=sample.mean)
        if sample.visitors:
            errors = width(sample.visitors + control[measure].visitors, alpha)
            interval = share_interval if measure in SHARES else mean_interval
            found.interval = interval(sample, errors)
        if sample is not control[measure]:
            found.difference = difference_interval(sample, control[measure], alpha)
        return found

    return {arm: {name: one(name, own[name]) for name in MEASURES} for arm, own in samples.items()}


def winner(estimates: Estimates) -> str | None:
    """The only arm that sells more than the control, or the control if all others sell less."""
    control, *others = estimates
    signs = {arm: {estimates[arm][name].sign for name in OVERALL} - {0} for arm in others}
    if all(found == {-1} for found in signs.values()):
        return control
    better = [arm for arm, found in signs.items() if found == {1}]
    return better[0] if len(better) == 1 else None


def verdict(estimates: Estimates) -> str:
    control, *others = estimates
    return " ".join(_sentence(arm, control, estimates[arm]) for arm in others)


def _sentence(arm: str, control: str, measures: Mapping[Measure, Estimate]) -> str:
    if not any(one.difference for one in measures.values()):
        return (
            f"It is too early to compare “{arm}” with “{control}”: any difference is still noise."
        )
    found = [words[sign > 0] for name, words in _WORDS.items() if (sign := measures[name].sign)]
    if not found:
        return f"The difference between “{arm}” and “{control}” is still noise."
    listed = " and ".join(filter(None, [", ".join(found[:-1]), found[-1]]))
    sentence = f"With “{arm}”, visitors {listed} than with “{control}”."
    if any(measures[name].sign for name in OVERALL):
        return sentence
    return f"{sentence} The difference in what they buy overall is still noise."
