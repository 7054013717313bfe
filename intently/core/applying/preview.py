"""What a list's rules did to it, for the people who write them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from intently.core.answer import Answer, answer, page_items, rules_in_force
from intently.core.applying.absence import Absence
from intently.core.applying.pins import Pinned
from intently.core.applying.problems import problem_of
from intently.core.applying.rule_set import NO_RULES, Entry
from intently.core.listing import listing
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.rules import MAX_N
from intently.core.serving import ServingState
from intently.core.shop import Shop
from intently.core.strategies.scores import DEFAULT_N

Shown = dict[str, Any]


class Preview:
    """One list, made as for a request, and again with no rules."""

    def __init__(self, state: ServingState, profile: Profile, query: Query, plan: Plan) -> None:
        page = page_items(profile, query, plan)
        self._state, self._profile, self._query = state, profile, query
        self._plan = plan = plan.on_page(state.catalog, page.tolist())
        self._rules = rules_in_force(state.models, state.filters, plan, page, profile.time)
        self._has_page = bool(len(page))
        self._listed = self._answer(plan)
        self._plain = self._answer(replace(plan, rules=NO_RULES))
        self._absence = Absence(state, profile, query, plan, self._rules, self._listed)

    def described(self, shop: Shop, why: str | None) -> Shown:
        """The keys `items`, `removed`, `conflicts`, `skipped` and `why` of `Engine.preview`."""
        items, listed = self._shown(self._listed, shop), self._listed
        for place, (item, pick) in enumerate(zip(items, listed.picks, strict=True), 1):
            moved = {"from": self._plain_place(item["item_id"]), "to": place} if pick.rules else {}
            item["rules"] = [_named(one) | moved for one in pick.rules]
        removed = [
            item | {"from": place} | self._removal(item["item_id"])
            for place, item in enumerate(self._shown(self._plain, shop), 1)
            if item["item_id"] not in listed.ids
        ]
        notes = list(self._notes())
        return {
            "items": items,
            "removed": removed,
            "conflicts": [note for note in notes if "with" in note],
            "skipped": [note for note in notes if "with" not in note],
            "why": None if why is None else self._absence.cause(why).shown(),
        }

    def _answer(self, plan: Plan) -> Answer:
        return answer(self._state.models, self._state.filters, self._profile, self._query, plan)

    def _shown(self, found: Answer, shop: Shop) -> list[Shown]:
        query = self._query.model_copy(update={"explain": True})
        items = listing(found, query, self._plan, self._profile, self._state.filters, shop)
        return [dict(item) for item in items]

    @cached_property
    def _longer(self) -> list[str]:
        return self._answer(replace(self._plan, rules=NO_RULES, n=MAX_N, explore=False)).ids

    def _plain_place(self, name: str) -> int | None:
        if name in (plain := self._plain.ids):
            return plain.index(name) + 1
        return max(self._longer.index(name), len(plain)) + 1 if name in self._longer else None

    def _removal(self, name: str) -> Shown:
        cause = self._absence.cause(name)
        if cause.code != "ranked" or cause.rule:
            return {"rule": cause.rule, "code": cause.code, "text": cause.text}
        # It made room for an item that a rule brought in.
        entered = zip(self._listed.ids, self._listed.picks, strict=True)
        rules = (rule for one, pick in entered if one not in self._plain.ids for rule in pick.rules)
        rule = next((one.name for one in rules if one.promotes), None)
        return {"rule": rule, "code": "displaced", "text": "Other items were moved ahead of it."}

    def _notes(self) -> Iterator[Shown]:
        """On each rule that holds for this list, and could not do what it says."""
        rules, state = self._rules, self._state
        if self._plan.holdout:
            return
        noted = set()
        for entry in self._plan.rules.at(self._profile.time):
            # A rule whose `when` is broken holds on no page, so it is named on every one.
            problem = problem_of(entry.rule, state.filters, state.plans.names)
            if problem and not any(pin.entry is entry for pin in rules.pins):
                noted.add(entry)
                yield _note(entry, problem)
        for one in (*rules.exclusions, *rules.boosts, *rules.reserves):
            if one.entry.compared and not self._has_page and one.entry not in noted:
                noted.add(one.entry)
                yield _note(one.entry, "It compares with the page's item, and this list has none.")
        yield from filter(None, map(self._on_pin, rules.pins))
        size = len(state.catalog)
        rows = np.array([one.row if one.row >= 0 else size for one in self._listed.picks], np.int32)
        for one in rules.reserves:
            found = int(one.matches.of(rows).sum())
            if found < one.amount and one.entry not in noted:
                text = f"Only {found} of its {one.amount:g} places could be filled."
                yield _note(one.entry, text, self._rival(one.entry))
        if self._query.candidates is not None:
            for limit in rules.limits:
                yield _note(limit.entry, "A limit does not apply to given candidates.")

    def _on_pin(self, pin: Pinned) -> Shown | None:
        picks, name = self._listed.picks, pin.entry.rule.item_id or ""
        n = self._plan.n or (DEFAULT_N if self._query.candidates is None else MAX_N)
        place = next(
            (at for at, one in enumerate(picks, 1) if one.pinned and one.row == pin.row), 0
        )
        if place and (holder := picks[place - 1].rules[0]) is not pin.entry:
            return _note(
                pin.entry, f"{holder.name} pins the same item at place {place}.", holder.name
            )
        if place and place == min(pin.position, len(picks)):
            return None
        if pin.position > n:
            return _note(pin.entry, f"The list has only {n} places.")
        cause = self._absence.cause(name, pinned=True)
        if not place and cause.code not in ("ranked", "listed"):
            return _note(pin.entry, cause.text, cause.rule)
        if not picks:
            return _note(pin.entry, "This list has nothing of its own, so it stays empty.")
        rivals = picks[min(pin.position, len(picks)) - 1].rules
        rival = rivals[0].name if rivals and rivals[0] is not pin.entry else None
        outcome = f"so this item is at place {place}" if place else "and no other is free"
        return _note(pin.entry, f"Another pin holds place {pin.position}, {outcome}.", rival)

    def _rival(self, entry: Entry) -> str | None:
        """The pin or reserve that left no room, if those hold every place."""
        holders = [
            [one for one in pick.rules if one.rule.action in ("pin", "reserve")]
            for pick in self._listed.picks
        ]
        if len(holders) < (self._plan.n or DEFAULT_N) or not all(holders):
            return None
        return next((one.name for (one,) in holders if one is not entry), None)


def _named(entry: Entry) -> Shown:
    return {"name": entry.name, "action": entry.rule.action}


def _note(entry: Entry, text: str, rival: str | None = None) -> Shown:
    note = {"rule": entry.name, "action": entry.rule.action, "text": f"{entry.name}: {text}"}
    return note | {"with": rival} if rival else note
