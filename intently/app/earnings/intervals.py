"""Intervals by visitor that stay valid however often someone looks.

They are asymptotic confidence sequences: a normal mixture's boundary with the sample's variance.
The price is a width of three or more standard errors, in place of two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, log, sqrt

Interval = tuple[float, float]

# The boundary is tightest at about ten times this many visitors.
_SCALE = 1000
# With fewer, a mean is too far from normal for its interval to be trusted.
MIN_VISITORS = 100
MIN_OUTCOMES = 10


@dataclass(frozen=True)
class Sample:
    """One value for each visitor of an arm. Most are zero, and only the others are listed."""

    visitors: int
    values: Sequence[float]

    @property
    def mean(self) -> float:
        return fsum(self.values) / max(self.visitors, 1)

    @property
    def variance(self) -> float:
        squares = fsum(value * value for value in self.values)
        return max(squares - self.visitors * self.mean**2, 0) / max(self.visitors - 1, 1)


def width(visitors: int, alpha: float) -> float:
    """In standard errors."""
    grown = visitors / _SCALE
    return sqrt((1 + 1 / grown) * log((1 + grown) / alpha**2))


def share_interval(sample: Sample, errors: float) -> Interval:
    """Wilson's interval, which is valid near 0 and 1 too."""
    share, pull = sample.mean, errors**2 / sample.visitors
    radius = sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * radius) / (1 + pull) for side in (-1, 1))
    return max(low, 0), min(high, 1)


def mean_interval(sample: Sample, errors: float) -> Interval | None:
    if len(sample.values) < MIN_OUTCOMES:
        return None
    radius = errors * sqrt(sample.variance / sample.visitors)
    return max(sample.mean - radius, 0), sample.mean + radius


def difference_interval(arm: Sample, control: Sample, alpha: float) -> Interval | None:
    both = Sample(arm.visitors + control.visitors, [*arm.values, *control.values])
    fewest = min(arm.visitors, control.visitors)
    if fewest < MIN_VISITORS or len(both.values) * fewest < MIN_OUTCOMES * both.visitors:
        return None
    # A small arm with few outcomes understates its variance, so the pooled variance is a floor.
    variance = max(
        arm.variance / arm.visitors + control.variance / control.visitors,
        both.variance * (1 / arm.visitors + 1 / control.visitors),
    )
    radius = width(both.visitors, alpha) * sqrt(variance)
    return arm.mean - control.mean - radius, arm.mean - control.mean + radius
