"""How long work tells its caller where it stands."""

from collections.abc import Callable

# report(stage, done, total)
Report = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Report to nobody."""
