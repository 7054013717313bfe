"""When to stop waiting for Redis.

Time is counted in ticks of the event loop, not read from a clock. A process that is busy, or that
gets no processor, ticks slowly, and so does not blame Redis for its own delay.
"""

import asyncio

from intently.storage.live.protocol import StoreUnavailable
from intently.storage.live.redis_errors import NO_ANSWER
from intently.storage.live.redis_link import Link, Reply

_TICK_SECONDS = 0.01
# In ticks. The first of a wait's ticks may come at once.
FOR_A_LIST = 6
FOR_A_FIRST_ANSWER = 50
FOR_THE_REST = 200

LATE = StoreUnavailable(NO_ANSWER)


class Deadlines:
    def __init__(self) -> None:
        self.ticks = 0
        self._watched: list[tuple[Reply, Link, int, bool]] = []

    def watch(self, reply: Reply, link: Link, due: int, hurried: bool = False) -> Reply:
        """At tick `due`, a hurried reply becomes `LATE`, and any other ends its link."""
        if not self._watched:
            reply.get_loop().call_later(_TICK_SECONDS, self._tick)
        self._watched.append((reply, link, due, hurried))
        return reply

    def _tick(self) -> None:
        self.ticks += 1
        for reply, link, due, hurried in self._watched.copy():
            if due > self.ticks or reply.done() or link.has_unread():
                continue
            if not hurried:
                link.end(NO_ANSWER)
                continue
            reply.set_result(LATE)
            # Until this is answered, lists do not wait at all.
            if not link.probe or link.probe.done():
                link.probe = self.watch(link.send(("PING",)), link, self.ticks + FOR_THE_REST)
        self._watched = [one for one in self._watched if not one[0].done()]
        if self._watched:
            asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
