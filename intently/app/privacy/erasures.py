"""Who has been erased, and when."""

from intently.app.settings import Settings


class Erasures:
    def __init__(self, settings: Settings) -> None:
        pass

    def erased_at(self, person: str) -> int:
        """The time up to which this id's events are hidden; 0 if it was never erased."""
        return 0

    def close(self) -> None:
        pass
