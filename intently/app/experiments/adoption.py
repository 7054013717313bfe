"""Giving every visitor what one arm's visitors got."""

import tomli_w
from pydantic import BaseModel, Field

from intently.app.experiments.lifecycle import end
from intently.app.experiments.records import placements_of
from intently.core.errors import FieldError
from intently.core.merchandising import Placement
from intently.core.rules import Rule
from intently.core.shop import Shop
from intently.storage.database import merchandising
from intently.storage.database.experiments import Record
from intently.storage.database.merchandising import Stored, changing
from intently.storage.errors import Conflict
from intently.storage.storage import Storage


class Adoption(BaseModel):
    """What adopting an arm would do, or why it cannot be done here."""

    possible: bool
    sentence: str
    toml: str | None = Field(None, description="For a placement that intently.toml sets.")


class _Edits(BaseModel):
    placement: Placement | None
    rules: dict[str, Rule]


def adopt(storage: Storage, experiment: str, arm: str, author: str, time: int) -> None:
    """Stop the experiment and store the arm, as one change. If that is refused, it runs on."""
    with changing(storage, author) as stored:
        [record] = Record.find(stored.connection, id=experiment)
        if arm not in record.arms:
            raise FieldError("arm", f"use one of {', '.join(record.arms)}")
        if not (found := adoption(stored, storage.settings, record, arm)).possible:
            raise Conflict("\n\n".join(filter(None, [found.sentence, found.toml])))
        edits = _edits(stored, storage.settings, record, arm)
        end(stored, record, author, time)
        if edits.placement:
            stored.placements[record.placement] = edits.placement
        stored.rules |= edits.rules
        change = merchandising.record(stored, storage, author)
        if edits.placement or edits.rules:
            record.change = change
        elif record.adopted != arm:
            record.change = None
        record.adopted = arm
        record.save(stored.connection)


def adoption(stored: Stored, shop: Shop, record: Record, arm: str) -> Adoption:
    name, given = record.placement, record.arms[arm]
    current, running = placements_of(stored, shop).get(name), stored.experiments.get(name)
    if record.tested is None:
        return Adoption(possible=False, sentence="This arm's settings were not recorded.")
    if current is None:
        return Adoption(possible=False, sentence=f"The placement {name} no longer exists.")
    if record.stopped_at is not None and (running or current.arms):
        sentence = f"Another experiment is running on {name}. Stop it first."
        return Adoption(possible=False, sentence=sentence)
    if gone := {*given.with_rules, *given.without_rules} - set(stored.rules):
        return Adoption(possible=False, sentence=f"The rule {min(gone)} no longer exists.")

    edits = _edits(stored, shop, record, arm)
    if edits.placement and name in shop.placements:
        written = edits.placement.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        steps = [
            f"The placement {name} is set in intently.toml. Put this in its place and restart."
        ]
        if running:
            steps.insert(0, "Stop the experiment first.")
        steps += [f"Make the rule {one} {_scope(rule)}." for one, rule in edits.rules.items()]
        toml = tomli_w.dumps({"placements": {name: written}})
        return Adoption(possible=False, sentence=" ".join(steps), toml=toml)
    steps = [f"The rule {one} will {_scope(rule)}." for one, rule in edits.rules.items()]
    if edits.placement:
        what = "be turned off: its lists are empty" if given.holdout else "take this arm's settings"
        later = "" if current == record.tested else ", in place of the changes made to it since"
        steps.insert(0, f"The placement {name} will {what}{later}.")
    return Adoption(possible=True, sentence=" ".join(steps) or f"{name} stays as it is.")


def _scope(rule: Rule) -> str:
    return f"hold on {', '.join(rule.placements or ['all'])}" if rule.enabled else "be off"


def _edits(stored: Stored, shop: Shop, record: Record, arm: str) -> _Edits:
    """Only what differs from today. No other placement's lists change."""
    assert record.tested
    name, given, known = record.placement, record.arms[arm], placements_of(stored, shop)
    written = record.tested.for_arm(given).model_dump(
        mode="json", exclude_unset=True, exclude={"arms", "enabled"}
    )
    placement = Placement.model_validate(written | ({"enabled": False} if given.holdout else {}))

    rules = {}
    for rule_name in (*given.with_rules, *given.without_rules):
        rule, on = stored.rules[rule_name], rule_name in given.with_rules
        holds = list(rule.placements or known) if rule.enabled else []
        if (name in holds) != on:
            holds = [*holds, name] if on else [one for one in holds if one != name]
            update = {"placements": holds, "enabled": True} if holds else {"enabled": False}
            rules[rule_name] = rule.model_copy(update=update)
    return _Edits(placement=None if placement == known[name] else placement, rules=rules)
