"""Served lists, recorded off the request's path."""

from intently.app.engine.engine import Reply
from intently.app.engine.query import Query
from intently.app.settings import Settings


class Recorder:
    def __init__(self, settings: Settings) -> None:
        pass

    def served(self, query: Query, reply: Reply, time: int) -> None:
        pass

    async def run(self) -> None:
        """Write what has been recorded, again and again, until cancelled."""

    async def close(self) -> None:
        pass
