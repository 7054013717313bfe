"""What a shop says about its lists: placements, their split tests, and named rules."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from intently.core.fields import Id
from intently.core.filter import Filter as Filter
from intently.core.filter import Strict
from intently.core.rules import MAX_N as MAX_N
from intently.core.rules import Rule as Rule
from intently.core.rules import Rules as Rules

MAX_ARMS = 6

BuiltIn = Literal[
    "for_you",
    "similar",
    "bought_together",
    "cart",
    "trending",
    "recently_viewed",
    "buy_again",
    "search",
    "new_arrivals",
    "on_sale",
]


class Arm(Strict):
    """One side of a split test. What it does not set is the placement's."""

    base: BuiltIn | None = None
    strategy: str | None = None
    options: dict[str, Any] | None = None
    fill: bool | None = None
    explore: bool | None = None
    n: int | None = Field(None, ge=1, le=MAX_N)
    max_seen: int | None = Field(None, ge=0)
    filter: Filter | None = None
    rules: Rules | None = None
    with_rules: list[Id] = Field([], max_length=100, description="Named rules to turn on.")
    without_rules: list[Id] = Field([], max_length=100, description="Named rules to turn off.")
    holdout: bool = Field(False, description="An empty list, or the candidates as given.")
    weight: int = Field(1, ge=1, le=1000, description="Its part of the visitors.")

    @property
    def changes(self) -> dict[str, Any]:
        """The keys of a placement that it sets."""
        return {key: one for key, one in self if one is not None and key in Placement.model_fields}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.holdout and (self.changes or self.with_rules or self.without_rules):
            raise ValueError("a holdout shows no list, so it takes only a weight")
        if both := set(self.with_rules) & set(self.without_rules):
            raise ValueError(f"the rule {min(both)} is turned both on and off")
        return self


def _enough_to_compare(arms: dict[str, Arm]) -> dict[str, Arm]:
    if arms and not 2 <= len(arms) <= MAX_ARMS:
        raise ValueError(f"a split test has 2 to {MAX_ARMS} arms")
    if arms and all(one.holdout for one in arms.values()):
        raise ValueError("at least one arm must show a list")
    return arms


Arms = Annotated[dict[Id, Arm], AfterValidator(_enough_to_compare)]


class Placement(Strict):
    """A strip that the operator has named. A request's own fields outrank or add to these."""

    enabled: bool = Field(True, description="Turned off, it answers as a holdout does.")
    base: BuiltIn = "for_you"
    strategy: str = "auto"
    options: dict[str, Any] | None = None
    fill: bool = Field(True, description="Fill a list that would otherwise be short.")
    explore: bool = Field(True, description="Let `auto` give one place in ten to a new item.")
    n: int | None = Field(None, ge=1, le=MAX_N)
    max_seen: int | None = Field(None, ge=0)
    filter: Filter = Field({})
    rules: Rules = Rules()
    arms: Arms = Field({}, description="Splits visitors; the first is the control.")

    def for_arm(self, arm: Arm) -> "Placement":
        """The placement as this arm's visitors get it, apart from named rules."""
        # The placement's options are those of its own strategy.
        own = {"options": None} if arm.strategy not in (None, self.strategy) else {}
        return self.model_copy(update=own | arm.changes)


class Running(NamedTuple):
    """An experiment that is under way. It takes the place of its placement's own `arms`."""

    id: str
    arms: dict[str, Arm]


@dataclass(frozen=True)
class Merchandising:
    """All that shapes a shop's lists. Rules are `zoned`, and experiments are by placement."""

    placements: dict[str, Placement] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=dict)
    experiments: dict[str, Running] = field(default_factory=dict)
