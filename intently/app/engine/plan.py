"""What a request comes to, once its placement's settings are laid under it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import get_args

from pydantic import ValidationError

from intently.app.engine.query import Query
from intently.app.errors import FieldError, UserError, field_errors
from intently.app.merchandising import BuiltIn, Filter, Placement, Rules
from intently.app.strategies.options import DEFAULTS, Options


@dataclass(frozen=True, slots=True)
class Plan:
    base: BuiltIn = "for_you"
    strategy: str = "auto"
    options: Options = DEFAULTS
    fill: bool = False
    n: int | None = None
    max_seen: int | None = None
    filters: tuple[Filter, ...] = ()
    rules: Rules = Rules()  # noqa: RUF009 (it is frozen)
    arm: str | None = None


class Plans:
    def __init__(self, named: Mapping[str, Placement]) -> None:
        self._plans = {base: Plan(base) for base in get_args(BuiltIn)}
        for name, one in named.items():
            try:
                checked = Query.model_validate({"strategy": one.strategy, "options": one.options})
            except ValidationError as error:
                raise UserError(f"Check placements.{name}.{field_errors(error)[0]}.") from None
            # Settings under a built-in name adjust that placement.
            built_in = name in self._plans and "base" not in one.model_fields_set
            self._plans[name] = Plan(
                base=self._plans[name].base if built_in else one.base,
                strategy=one.strategy,
                options=checked.options or DEFAULTS,
                fill=one.fill,
                n=one.n,
                max_seen=one.max_seen,
                filters=(one.filter,) if one.filter else (),
                rules=one.rules,
            )

    def plan(self, query: Query) -> Plan:
        if (plan := self._plans.get(query.placement)) is None:
            raise FieldError("placement", f"use one of {', '.join(self._plans)}")
        if query.strategy:  # asked for by name, a strategy is not padded
            plan = replace(plan, strategy=query.strategy, options=DEFAULTS, fill=False)
        return Plan(
            base=plan.base,
            strategy=plan.strategy,
            options=query.options or plan.options,
            fill=plan.fill,
            n=query.n or plan.n,
            max_seen=plan.max_seen if query.max_seen is None else query.max_seen,
            filters=(*plan.filters, query.filter) if query.filter else plan.filters,
            rules=plan.rules + query.rules if query.rules else plan.rules,
        )
