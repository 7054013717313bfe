"""Placements and rules that are being edited, laid over those that are live."""

from dataclasses import replace

from pydantic import BaseModel, ConfigDict, Field

from intently.app.editor.names import check_names
from intently.app.editor.shown import SentPlacement, SentRule, all_placements, with_base
from intently.core.catalog.live import LiveCatalog
from intently.core.errors import FieldError
from intently.core.fields import Id
from intently.core.merchandising import Merchandising, Placement, Rule
from intently.storage.database.merchandising import (
    MAX_PLACEMENTS,
    MAX_RULES,
    as_written,
    check_placements,
)


class Drafts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    placements: dict[Id, SentPlacement | None] = Field(
        {}, max_length=MAX_PLACEMENTS, description="Drafts by name; null deletes one."
    )
    rules: dict[Id, SentRule | None] = Field(
        {}, max_length=MAX_RULES, description="Drafts by name; null deletes one."
    )

    def over(self, live: Merchandising, catalog: LiveCatalog, timezone: str) -> Merchandising:
        """What would hold if these were saved. Raises for a name that would be refused then."""
        placements, rules = dict(live.placements), dict(live.rules)
        for name, placement in self.placements.items():
            old = as_written(placements.pop(name, None))
            if placement:
                check_names(catalog, as_written(placement), old, f"placements.{name}.")
                placements[name] = with_base(name, placement)
        known = all_placements(placements)
        for name, rule in self.rules.items():
            old = as_written(rules.pop(name, None))
            if not rule:
                continue
            check_names(catalog, as_written(rule), old, f"rules.{name}.")
            try:
                check_placements(rule, known, live.rules.get(name))
                rules[name] = rule.zoned(timezone)
            except FieldError as error:
                raise FieldError(f"rules.{name}.{error.field}", error.message) from None
        experiments = {name: one for name, one in live.experiments.items() if name in known}
        return Merchandising(placements, rules, experiments)

    def in_force_of(self, drafted: Merchandising) -> Merchandising:
        """With the dates taken off the rules that are among these drafts."""
        own = {name: undated(one) for name, one in drafted.rules.items() if name in self.rules}
        return replace(drafted, rules=drafted.rules | own)


def undated(rule: Rule) -> Rule:
    return rule.model_copy(update={"starts": None, "ends": None})


def untested(merchandising: Merchandising) -> Merchandising:
    """What a visitor gets who takes part in no split test."""
    placements = {name: _control(one) for name, one in merchandising.placements.items()}
    return Merchandising(placements, merchandising.rules)


def _control(placement: Placement) -> Placement:
    if arm := next((arm for arm in placement.arms.values() if not arm.holdout), None):
        return placement.for_arm(arm).model_copy(update={"arms": {}})
    return placement


def compared_with(name: str, live: Merchandising, drafted: Merchandising) -> str:
    """The live placement to compare a draft with: itself or, for a new one, its base."""
    if name not in (known := all_placements(drafted.placements)):
        raise FieldError("placement", f"use one of {', '.join(known)}")
    return name if name in all_placements(live.placements) else known[name].base
