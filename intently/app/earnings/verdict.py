"""Each arm compared with the control, in figures and in a sentence."""

from collections.abc import Collection, Mapping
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


class Gain(BaseModel):
    value: float
    interval: Interval | None


class Added(BaseModel):
    """What an arm that shows the list sells beyond a holdout, for each visitor."""

    arm: str
    holdout: str
    visitors: int = Field(description="Those who were given the list.")
    spent: Gain
    ordered: Gain


def alpha_of(arms: int) -> float:
    """What one comparison may use of `ALPHA`, in a test with so many arms."""
    return ALPHA / len(MEASURES) / max(arms - 1, 1)


def estimate(
    samples: Mapping[str, Mapping[Measure, Sample]], holdouts: Collection[str] = ()
) -> Estimates:
    """`samples` is by arm, with the control first. A holdout has no clicks to compare."""
    first, alpha = next(iter(samples)), alpha_of(len(samples))
    control = samples[first]

    def one(arm: str, measure: Measure) -> Estimate:
        sample = samples[arm][measure]
        if arm in holdouts and measure not in OVERALL:
            return Estimate(value=0)
        found = Estimate(value=sample.mean)
        if sample.visitors:
            errors = width(sample.visitors + control[measure].visitors, alpha)
            interval = share_interval if measure in SHARES else mean_interval
            found.interval = interval(sample, errors)
        if arm != first and (measure in OVERALL or first not in holdouts):
            found.difference = difference_interval(sample, control[measure], alpha)
        return found

    return {arm: {name: one(arm, name) for name in MEASURES} for arm in samples}


def winner(estimates: Estimates) -> str | None:
    """The only arm that sells more than the control, or the control if all others sell less."""
    control, *others = estimates
    signs = {arm: {estimates[arm][name].sign for name in OVERALL} - {0} for arm in others}
    if others and all(found == {-1} for found in signs.values()):
        return control
    better = [arm for arm, found in signs.items() if found == {1}]
    return better[0] if len(better) == 1 else None


def added(
    estimates: Estimates, holdouts: Collection[str], visitors: Mapping[str, int]
) -> list[Added]:
    """For each comparison with the control in which one side is a holdout."""
    control, *others = estimates

    def one(other: str) -> Added:
        arm, holdout = (control, other) if other in holdouts else (other, control)

        def gain(name: Measure) -> Gain:
            interval = estimates[other][name].difference
            if interval and arm == control:
                interval = -interval[1], -interval[0]
            value = estimates[arm][name].value - estimates[holdout][name].value
            return Gain(value=value, interval=interval)

        gains = {"spent": gain("spent"), "ordered": gain("ordered")}
        return Added(arm=arm, holdout=holdout, visitors=visitors[arm], **gains)

    return [one(arm) for arm in others if (arm in holdouts) != (control in holdouts)]


def verdict(
    estimates: Estimates,
    gains: Collection[Added] = (),
    currency: str | None = None,
    *,
    running: bool = True,
) -> str:
    """A sentence or two for each arm but the control. `gains` is from `added`."""
    control, *others = estimates
    by_arm = {one.holdout if one.arm == control else one.arm: one for one in gains}
    noise = "is still noise" if running else "may be noise"

    def about(arm: str) -> str:
        if not any(one.difference for one in estimates[arm].values()):
            if running:
                return (
                    f"It is too early to compare “{arm}” with “{control}”: any difference {noise}."
                )
            return f"There were too few visitors to compare “{arm}” with “{control}”."
        if arm in by_arm:
            return _beyond_holdout(by_arm[arm], currency, noise)
        return _beside_control(arm, control, estimates[arm], noise)

    return " ".join(map(about, others))


def _beside_control(
    arm: str, control: str, measures: Mapping[Measure, Estimate], noise: str
) -> str:
    found = [words[sign > 0] for name, words in _WORDS.items() if (sign := measures[name].sign)]
    if not found:
        return f"The difference between “{arm}” and “{control}” {noise}."
    listed = " and ".join(filter(None, [", ".join(found[:-1]), found[-1]]))
    sentence = f"With “{arm}”, visitors {listed} than with “{control}”."
    if any(measures[name].sign for name in OVERALL):
        return sentence
    return f"{sentence} The difference in what they buy overall {noise}."


def _beyond_holdout(found: Added, currency: str | None, noise: str) -> str:
    proven: list[str] = []
    open_ = []
    for gain, what, unit, digits in (
        (found.spent, "revenue", currency or "in revenue", 0),
        (found.ordered, "orders", "buyers", 1),
    ):
        if gain.interval is None:
            continue
        low, high = (f"{1000 * end:+,.{digits}f}" for end in gain.interval)
        if gain.interval[0] > 0 or gain.interval[1] < 0:
            verb = "adds" if gain.value > 0 else "costs"
            size = f"{1000 * abs(gain.value):,.{digits}f}"
            said = "" if proven and proven[0].startswith(verb) else f"{verb} about "
            proven.append(f"{said}{size} {unit} ({low} to {high})")
        else:
            open_.append((what, f"{low} to {high} {unit}"))
    whats, ranges = (" and ".join(one[at] for one in open_) for at in (0, 1))
    if not proven:
        return (
            f"What “{found.arm}” adds over showing no list {noise}: "
            f"{ranges} for every 1,000 visitors."
        )
    sentence = (
        f"Against showing no list, “{found.arm}” {' and '.join(proven)} for every 1,000 visitors."
    )
    return f"{sentence} The difference in {whats} {noise}: {ranges}." if open_ else sentence
