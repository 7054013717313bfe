"""Why an item is not in a list."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from intently.core.answer import Answer, answer, request_context
from intently.core.applying.in_force import InForce
from intently.core.applying.limits import full_terms
from intently.core.applying.rule_set import NO_RULES, RuleSet
from intently.core.auto.repurchases import not_due
from intently.core.catalog.index import Stock
from intently.core.catalog.reductions import reduced
from intently.core.catalog.text.names import value_of
from intently.core.filter import OR, Condition
from intently.core.kernels import Ints
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.reranking import failing_variants
from intently.core.serving import ServingState
from intently.core.strategies.scores import DEFAULT_N
from intently.core.vocabulary import UNKNOWN

_SEARCHED = 1000  # places
_NO_MATCH = {
    "search": "It does not match the words of the search.",
    "recently_viewed": "The visitor has not viewed it.",
    "buy_again": "The visitor has not bought it.",
    "on_sale": "No variant that the list may show is on sale.",
    "similar": "Nothing relates it to the page's item.",
    "bought_together": "It is a substitute for the page's item, or nothing relates it to that.",
    "cart": "It is a substitute for an item in the cart, or nothing relates it to those.",
}


class Cause(NamedTuple):
    code: str
    text: str
    rule: str | None = None
    place: int | None = None

    def shown(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}


class Absence:
    """For one list that has been made. In `plan`, `same` is resolved."""

    def __init__(
        self,
        state: ServingState,
        profile: Profile,
        query: Query,
        plan: Plan,
        rules: InForce,
        listed: Answer,
    ) -> None:
        self._state, self._catalog, self._profile = state, state.catalog, profile
        self._query, self._plan, self._rules, self._listed = query, plan, rules, listed

    def cause(self, name: str, *, pinned: bool = False) -> Cause:
        """The first thing that keeps this item, variant or alias out; or its place in the list.
        A `pinned` item needs no place in the ranking."""
        row, listed = self._profile.rows([name]).item(), self._listed
        by_row = row != UNKNOWN and name not in (self._query.candidates or ())
        for place, (one, pick) in enumerate(zip(listed.ids, listed.picks, strict=True), 1):
            if one == name or (by_row and pick.row == row):
                return Cause("listed", f"It is listed at place {place}.", place=place)
        if self._plan.holdout:
            return self._held_out(name, row)
        return (
            self._in_catalog(name, row)
            or self._excluded(name, row)
            or self._filtered(name, row)
            or self._by_visitor(row, pinned)
            or (pinned and (self._limited(row) or Cause("ranked", "It has no place.")))
            or self._ranked(name, row)
        )

    def _held_out(self, name: str, row: int) -> Cause:
        if name in (self._query.candidates or ()) and (
            cause := self._in_catalog(name, row)
            or self._excluded(name, row)
            or self._filtered(name, row)
        ):
            return cause
        if self._plan.arm:
            return Cause("holdout", "This visitor is in a holdout, and gets no recommendations.")
        return Cause("off", "The placement is turned off.")

    def _in_catalog(self, name: str, row: int) -> Cause | None:
        catalog, candidates = self._catalog, self._query.candidates
        if 0 <= row < len(catalog):
            if catalog.stock[row] == Stock.UNAVAILABLE:
                return Cause("sold_out", "It is sold out, or was deleted from the catalog.")
            if name in (candidates or ()) and catalog.sold_out([name], _rows(row)).item():
                return Cause("sold_out", "This variant is sold out.")
            if catalog.withheld[row]:
                return Cause("not_recommendable", "It is not recommendable, as postage is not.")
        if candidates is not None:
            if name in candidates or (row != UNKNOWN and row in self._profile.rows(candidates)):
                return None
            return Cause("no_candidate", "It is not among the request's candidates.")
        if row == UNKNOWN or (
            not catalog.recommendable[row] if row < len(catalog) else catalog.has_catalog
        ):
            return Cause("unknown", "The catalog has no item with this id.")
        return None

    def _excluded(self, name: str, row: int) -> Cause | None:
        def among(names: list[str] | None) -> bool:
            names = names or []
            return name in names or (row != UNKNOWN and row in self._profile.rows(names))

        for one in self._rules.exclusions:
            is_known = 0 <= row < len(self._catalog)
            if one.matches.mask[row] if is_known else InForce([one]).excluded_unknown([name]):
                return Cause("excluded", f"The rule {one.entry.name} excludes it.", one.entry.name)
        if among(self._query.item_ids):
            return Cause("page_item", "It is the page's own item.")
        if among(self._query.exclude):
            return Cause("excluded", "The request names it in `exclude`.")
        return None

    def _filtered(self, name: str, row: int) -> Cause | None:
        filters, plan = self._state.filters, self._plan
        for given in plan.filters:
            if not filters.passing(given, _rows(row)).item():
                for key, condition in given.items():
                    if not filters.passing({key: condition}, _rows(row)).item():
                        part = "any of its alternatives" if key == OR else f"its condition on {key}"
                        return Cause(
                            "filtered", f"The list has a filter, and it does not meet {part}."
                        )
                return Cause("filtered", "None of its variants meets all of the list's filter.")
        on_sale = plan.base == "on_sale" and self._query.candidates is None
        if on_sale and not reduced(self._catalog).among(_rows(row)).item():
            return Cause("no_match", "It is not on sale.")
        is_candidate = name in (self._query.candidates or ())
        if is_candidate and failing_variants(filters, plan, [name], self._profile.time):
            return Cause("filtered", "This variant does not pass the list's filter.")
        return None

    def _by_visitor(self, row: int, pinned: bool) -> Cause | None:
        profile, plan, catalog = self._profile, self._plan, self._catalog
        from_catalog = self._query.candidates is None
        if from_catalog and plan.base != "search":
            if row in profile.taken(with_bought=False):
                return Cause("in_cart", "It is in the visitor's cart.")
            if row in profile.taken(with_bought=True):
                return Cause("in_cart", "The visitor bought it during this visit.")
        if plan.max_seen == 0 and row in profile.touched:
            return Cause("seen", "The visitor has seen it, and this list shows no seen items.")
        if self._is_auto and not pinned:
            models, query = self._state.models, self._query
            request = request_context(models, catalog, profile, query, plan, catalog.recommendable)
            if row in not_due(request):
                return Cause("not_due", "The visitor bought it, and is not due to buy it again.")
        return None

    def _limited(self, row: int) -> Cause | None:
        """For an item that would be listed but for a limit: that limit."""
        catalog = self._catalog
        if self._query.candidates is None:
            full = full_terms(catalog, self._rules.limits, [one.row for one in self._listed.picks])
            for term in catalog.item_terms.get(row).tolist():
                if limit := full.get(term):
                    what = f"{limit.entry.rule.attribute} {value_of(catalog, term)}"
                    text = f"The list may have {limit.most} with the {what}, and has so many."
                    return Cause("at_most", text, limit.entry.name)
        if row in self._profile.touched and (self._plan.max_seen or self._is_auto):
            return Cause("seen", "The visitor has seen it, and the list has its share of those.")
        return None

    @property
    def _is_auto(self) -> bool:
        plan = self._plan
        return (plan.base, plan.strategy, self._query.candidates) == ("for_you", "auto", None)

    def _ranked(self, name: str, row: int) -> Cause:
        n, order = self._plan.n or DEFAULT_N, self._unlimited
        if self._query.candidates is not None and name in order.ids:
            row = order.picks[place := order.ids.index(name)].row
        elif row in (rows := [one.row for one in order.picks]):
            place = rows.index(row)
        else:
            return self._unranked(row)
        # The limits passed over it if it stands before an item that is listed for its rank.
        later = {one.row for one in order.picks[place + 1 :]}
        passed = any(one.row in later and not one.rules for one in self._listed.picks)
        if (passed or place < n or len(self._listed.ids) < n) and (cause := self._limited(row)):
            return cause
        pick, place = order.picks[place], max(place, len(self._listed.ids)) + 1
        text = f"It ranks at place {place}, and the list ends at {len(self._listed.ids)}."
        if lowering := [one.name for one in pick.rules if not one.promotes]:
            return Cause("ranked", f"{text} The rule {lowering[0]} lowers it.", lowering[0], place)
        return Cause("ranked", text, place=place)

    def _unranked(self, row: int) -> Cause:
        plan = self._plan
        only = {"item_id": Condition.model_validate({"in": self._profile.ids([row])})}
        alone = replace(plan, filters=(*plan.filters, dict(only)), rules=NO_RULES, max_seen=None)
        if self._answer(alone).ids:
            return Cause("ranked", f"It ranks below place {len(self._unlimited.ids):,}.")
        no_score = f"The strategy {plan.strategy} gives it no score."
        return Cause("no_match", _NO_MATCH.get(plan.base, no_score))

    @cached_property
    def _unlimited(self) -> Answer:
        """A long list, under all the rules but the limits."""
        plan = self._plan
        entries = [
            one for one in plan.rules.entries if one.rule.action not in ("at_most", "reserve")
        ]
        n = _SEARCHED if self._query.candidates is None else None
        max_seen = 0 if plan.max_seen == 0 else _SEARCHED
        return self._answer(
            replace(plan, rules=RuleSet(entries), n=n, max_seen=max_seen, explore=False)
        )

    def _answer(self, plan: Plan) -> Answer:
        return answer(self._state.models, self._state.filters, self._profile, self._query, plan)


def _rows(row: int) -> Ints:
    return np.array([row], np.int32)
