"""A result's rows, grouped into the comparisons that they belong to."""

from dataclasses import dataclass

from intently.offline.replay.result import Result, Row, Verdict

_TIMELINE = {"all": "All targets", "discovery": "Discovery"}


@dataclass(frozen=True)
class Slice:
    """Every strategy on the same cases."""

    name: str
    density: str | None
    d_rec: str | None
    label: str  # the name, in words
    rows: list[Row]
    verdict: Verdict | None

    @property
    def part(self) -> str:
        """The density or the `d_rec` in words; empty where the replay has neither."""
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
    found: dict[tuple[str | None, str | None], dict[str, list[Row]]] = {}
    for row in result.results:
        found.setdefault((row.density, row.d_rec), {}).setdefault(row.slice, []).append(row)
    verdicts = {(one.slice, one.density, one.d_rec): one for one in result.verdicts}
    return [
        Slice(name, *part, label, rows[name], verdicts.get((name, *part)))
        for part, rows in found.items()
        for name, label in labels.items()
        if name in rows
    ]


def parts(result: Result) -> dict[str, list[Slice]]:
    """The slices of each density or `d_rec`."""
    found: dict[str, list[Slice]] = {}
    for one in slices(result):
        found.setdefault(one.part, []).append(one)
    return found
