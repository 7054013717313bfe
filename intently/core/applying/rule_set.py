"""The rules of one placement, arm or request, in the order in which they outrank each other."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from intently.core.catalog.filters import filter_key
from intently.core.filter import compared_with_page
from intently.core.rules import Action, Rule, Rules

IN_REQUEST = "rules"


class Entry:
    """One rule. If it is not `is_named`, its name is the path to where it is written."""

    def __init__(self, name: str, rule: Rule, *, is_named: bool) -> None:
        self.name, self.rule, self.is_named = name, rule, is_named
        self.filter_key = filter_key(rule.filter or {})
        self.when_key = filter_key(rule.when) if rule.when else b""
        self.promotes = rule.factor is None or rule.factor > 1
        self.credited = (name,) if is_named and self.promotes else ()  # with its items' earnings
        self.compared = compared_with_page(rule.filter or {})
        self.depends_on_page = bool(rule.when or self.compared)


class RuleSet:
    """`asked` are a request's own. They come first, and nothing is remembered of such a set."""

    def __init__(self, entries: Iterable[Entry] = (), asked: Iterable[Entry] = ()) -> None:
        self.asked = tuple(asked)
        self.entries = (*self.asked, *entries)
        dated = (one.rule for one in self.entries if one.rule.starts or one.rule.ends)
        self.changes = sorted({time for rule in dated for time in rule.period if time is not None})

    def period(self, time: int) -> int:
        """A number that two times share only if the same rules are in date at both."""
        return bisect_right(self.changes, time)

    def at(self, time: int) -> list[Entry]:
        return [one for one in self.entries if one.rule.is_in_date(time)]


NO_RULES = RuleSet()


def named_entries(rules: Mapping[str, Rule]) -> list[Entry]:
    """The narrower rule first: one with `when`, then with placements, then with dates."""

    def breadth(name: str) -> tuple[object, ...]:
        rule = rules[name]
        return not rule.when, not rule.placements, not (rule.starts or rule.ends), name

    return [Entry(name, rules[name], is_named=True) for name in sorted(rules, key=breadth)]


def written_entries(rules: Rules, path: str) -> Iterator[Entry]:
    """The rules that a placement or a request holds. Of two pins, the later comes first."""

    def entry(action: Action, step: str, **keys: Any) -> Entry:
        rule = Rule.model_construct(action=action, **keys)
        return Entry(f"{path}.{action}{step}", rule, is_named=False)

    listed: tuple[Action, ...] = ("exclude", "boost", "reserve", "pin")
    for action in listed:
        found = [
            entry(action, f"[{at}]", **dict(one)) for at, one in enumerate(getattr(rules, action))
        ]
        yield from reversed(found) if action == "pin" else found
    for name, most in rules.at_most.items():
        yield entry("at_most", f".{name}", attribute=name, places=most)
