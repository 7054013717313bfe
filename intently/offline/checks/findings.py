"""How a check words what it found."""

from collections.abc import Sequence

from intently.core.fields import to_datetime
from intently.core.snapshot.summary import Finding

EXAMPLES = 5


def judged(
    name: str, wrong: bool, message: str, advice: str, examples: Sequence[str] = (), **counts: int
) -> Finding:
    return Finding(
        name=name,
        status="warning" if wrong else "ok",
        message=message,
        counts=counts,
        examples=list(examples[:EXAMPLES]) if wrong else [],
        advice=advice if wrong else None,
    )


def skipped(name: str, reason: str) -> Finding:
    return Finding(name=name, status="skipped", message=reason)


def date_of(time: int) -> str:
    return to_datetime(time).date().isoformat()
