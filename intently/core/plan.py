"""A request's settings, with its placement's filling in those that it does not give."""

from dataclasses import dataclass, replace
from typing import cast, get_args

from pydantic import ValidationError

from intently.core.errors import FieldError, field_errors
from intently.core.merchandising import BuiltIn, Filter, Merchandising, Placement, Rules
from intently.core.placements.split import splits_of
from intently.core.query import Query
from intently.core.strategies.options import DEFAULTS, Options


@dataclass(slots=True)
class Plan:
    base: BuiltIn = "for_you"
    strategy: str = "auto"
    options: Options = DEFAULTS
    fill: bool = False  # with `auto`, where a strategy runs out
    padded: bool = True  # with trending items, where related ones run out
    explore: bool = True
    n: int | None = None
    max_seen: int | None = None
    filters: tuple[Filter, ...] = ()
    rules: Rules = Rules()  # noqa: RUF009 (it is frozen)
    arm: str | None = None
    test: str = ""  # the id of the arm's test
    holdout: bool = False


class Plans:
    """A shop's merchandising, ready for requests. Raises FieldError for a mistake in it."""

    def __init__(self, merchandising: Merchandising) -> None:
        self.merchandising = merchandising
        named = dict.fromkeys(get_args(BuiltIn), Placement()) | merchandising.placements
        self._plans = {name: _planned(name, one, name) for name, one in named.items()}
        self.splits = splits_of(named, merchandising.experiments)
        self._arms = {
            (name, arm): replace(
                _planned(name, one, f"{name}.arms.{arm}"),
                arm=arm,
                test=split.id,
                holdout=split.given[arm].holdout,
            )
            for name, split in self.splits.items()
            for arm, one in split.arms.items()
        }
        for name, split in self.splits.items():  # for requests that take no part in the test
            if name not in merchandising.experiments:
                first = next(arm for arm, one in split.given.items() if not one.holdout)
                self._plans[name] = replace(self._arms[name, first], arm=None, test="")

    def plan(self, query: Query) -> Plan:
        if (plan := self._plans.get(query.placement)) is None:
            raise FieldError("placement", f"use one of {', '.join(self._plans)}")
        if (plan.base == "search") != (query.query is not None):
            raise FieldError("query", "a search placement needs it, and no other takes it")
        # The browser's id comes first, so that a login does not change the arm.
        person = query.visitor_id or query.user_id
        named = query.strategy
        if (split := self.splits.get(query.placement)) and person and not (named or query.options):
            plan = self._arms[query.placement, split.arm_of(person)]
        return Plan(
            base=plan.base,
            strategy=named or plan.strategy,
            options=query.options or (DEFAULTS if named else plan.options),
            fill=plan.fill and not named,  # asked for by name, a strategy is not padded
            padded=plan.padded,
            explore=plan.explore,
            n=query.n or plan.n,
            max_seen=plan.max_seen if query.max_seen is None else query.max_seen,
            filters=(*plan.filters, query.filter) if query.filter else plan.filters,
            rules=plan.rules + query.rules if query.rules else plan.rules,
            arm=plan.arm,
            test=plan.test,
            holdout=plan.holdout,
        )


def _planned(name: str, one: Placement, setting: str) -> Plan:
    try:
        checked = Query.model_validate({"strategy": one.strategy, "options": one.options})
    except ValidationError as error:
        first = field_errors(error)[0]
        raise FieldError(f"placements.{setting}.{first.field}", first.message) from None
    # Settings under a built-in name adjust that placement.
    built_in = name in get_args(BuiltIn) and "base" not in one.model_fields_set
    return Plan(
        base=cast(BuiltIn, name) if built_in else one.base,
        strategy=one.strategy,
        options=checked.options or DEFAULTS,
        fill=one.fill,
        padded=one.fill,
        explore=one.explore,
        n=one.n,
        max_seen=one.max_seen,
        filters=(one.filter,) if one.filter else (),
        rules=one.rules,
    )
