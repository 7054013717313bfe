"""Placements and rules as the API shows them, and takes them back."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field

from intently.core.merchandising import BuiltIn, Placement, Rule
from intently.core.rules import Status
from intently.core.shop import Shop
from intently.storage.database.merchandising import Change, Stored


class About(BaseModel):
    name: str
    version: int = Field(description="The id of its last change; 0 if it has had none.")
    author: str | None = Field(description="Of its last change.")
    changed_at: datetime | None


class ShownRule(Rule, About):
    state: Status = Field(alias="status")
    problem: str | None = Field(description="Why it has no effect on today's catalog.")


class ShownPlacement(Placement, About):
    source: Literal["built_in", "file", "database"]
    experiment: str | None = Field(description="The id of the one that is running on it.")


_ONLY_SHOWN = {*About.model_fields, "status", "problem", "source", "experiment"}


def _own_keys(given: object) -> object:
    if not isinstance(given, dict):
        return given
    return {key: value for key, value in given.items() if key not in _ONLY_SHOWN}


SentRule = Annotated[Rule, BeforeValidator(_own_keys)]
SentPlacement = Annotated[Placement, BeforeValidator(_own_keys)]


def with_base(name: str, placement: Placement) -> Placement:
    """With its base spelt out. Under a built-in name, that is by default the name itself."""
    adjusts = name in get_args(BuiltIn) and "base" not in placement.model_fields_set
    return placement.model_copy(update={"base": name if adjusts else placement.base})


def all_placements(named: dict[str, Placement]) -> dict[str, Placement]:
    """The built-in ones and then these, each with its base spelt out."""
    built_in: dict[str, Placement] = dict.fromkeys(get_args(BuiltIn), Placement())
    return {name: with_base(name, one) for name, one in (built_in | named).items()}


def shown_rule(
    name: str, stored: Stored, last: Change | None, time: int, problem: str | None
) -> dict[str, Any]:
    rule = stored.rules[name]
    keys = rule.model_dump(mode="json", exclude_none=True)
    return {"name": name} | keys | {"status": rule.status(time), "problem": problem} | _about(last)


def shown_placement(
    name: str, placement: Placement, stored: Stored, shop: Shop, last: Change | None
) -> dict[str, Any]:
    keys = placement.model_dump(mode="json", exclude_none=True)
    keys |= placement.model_dump(mode="json", include={"arms"}, exclude_unset=True)
    keys["experiment"] = running.id if (running := stored.experiments.get(name)) else None
    if name in shop.placements:
        return {"name": name} | keys | {"source": "file"} | _about(None)
    source = "database" if name in stored.placements else "built_in"
    return {"name": name} | keys | {"source": source} | _about(last)


def _about(last: Change | None) -> dict[str, Any]:
    if not last:
        return {"version": 0, "author": None, "changed_at": None}
    return {"version": last.id, "author": last.author, "changed_at": last.time}
