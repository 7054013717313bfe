"""A result's rows, grouped into the comparisons that they belong to."""

from dataclasses import dataclass

from intently.app.jobs.replay_spec import KnownEvents
from intently.offline.replay.result import COLD_ITEMS, Result, Row, Verdict, known_events_in_words

_TIMELINE = {"all": "All targets", "discovery": "Discovery", COLD_ITEMS: "Cold items"}
_Part = tuple[str | None, str | None, KnownEvents | None]


@dataclass(frozen=True)
class Slice:
    """Every strategy on the same cases."""

    name: str
    density: str | None
    d_rec: str | None
    known_events: KnownEvents | None
    label: str  # the name, in words
    rows: list[Row]
    verdict: Verdict | None

    @property
    def part(self) -> str:
        """The density, `d_rec` or known events in words; empty where the replay has none."""
        if self.known_events is not None:
            return known_events_in_words(self.known_events)
        if self.density:
            return f"density {self.density}"
        return f"d_rec = {self.d_rec}" if self.d_rec else ""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.part})" if self.part else self.label

    @property
    def too_small(self) -> bool:
        return self.rows[0].too_small

    @property
    def ranked(self) -> list[Row]:
        """Best recall first; those that gave no list, last."""
        return sorted(self.rows, key=lambda row: 1 if row.recall is None else -row.recall)

    def row(self, strategy: str) -> Row:
        return next(row for row in self.rows if row.strategy == strategy)


def slices(result: Result) -> list[Slice]:
    """In the order of the spec."""
    spec = result.spec
    labels = (
        _TIMELINE
        | {one.name: f"v={one.v}, p={one.p}" for one in spec.reveal}
        | {f"given{n}": f"Given {n}" for n in spec.n}
    )
    found: dict[_Part, dict[str, list[Row]]] = {}
    for row in result.results:
        found.setdefault(_part(row), {}).setdefault(row.slice, []).append(row)
    verdicts = {(one.slice, *_part(one)): one for one in result.verdicts}
    return [
        Slice(name, *part, label, rows[name], verdicts.get((name, *part)))
        for part, rows in found.items()
        for name, label in labels.items()
        if name in rows
    ]


def parts(result: Result) -> dict[str, list[Slice]]:
    """The slices of each density, `d_rec` or number of known events."""
    found: dict[str, list[Slice]] = {}
    for one in slices(result):
        found.setdefault(one.part, []).append(one)
    return found


def main_slices(result: Result) -> list[Slice]:
    """Of several numbers of known events, only those with the most."""
    most = result.spec.known_events[-1] if result.spec.known_events else None
    return [one for one in slices(result) if one.known_events == most]


def learning_curves(result: Result) -> dict[str, list[Slice]]:
    """Under each slice's label, its course from the fewest known events to the most."""
    found: dict[str, list[Slice]] = {}
    for one in slices(result) if result.spec.known_events[1:] else ():
        found.setdefault(one.label, []).append(one)
    return found


def _part(one: Row | Verdict) -> _Part:
    return one.density, one.d_rec, one.known_events
