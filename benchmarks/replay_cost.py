"""What a replay costs beyond its parts, and how that grows with the log.

python benchmarks/replay_cost.py [EVENTS]
"""

import asyncio
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from intently.app.engine import Engine
from intently.app.jobs.replay_spec import ReplaySpec
from intently.offline.replay import player
from intently.offline.replay.run import replay
from intently.offline.simulate.shop import write_shop
from intently.settings import Settings

spent = {"training": 0.0, "engine": 0.0}


def timed(part, function):
    """Counts the time inside the replay's own calls, so both sides of the ratio are one run."""

    def plain(*arguments):
        started = time.process_time()
        result = function(*arguments)
        spent[part] += time.process_time() - started
        return result

    async def awaited(*arguments):
        started = time.process_time()
        result = await function(*arguments)
        spent[part] += time.process_time() - started
        return result

    return awaited if asyncio.iscoroutinefunction(function) else plain


def measure(events, protocol):
    with TemporaryDirectory() as folder:
        shop = write_shop(Path(folder), events=events, visitors=events // 20, items=events // 100)
        spent.update(training=0.0, engine=0.0)
        started = time.process_time()
        replay(ReplaySpec(protocol=protocol), Settings(), [shop.events], shop.catalog)
        total = time.process_time() - started
    print(
        f"{protocol:9} {events:>10,} events: {total:6.1f} s of CPU; "
        f"training {spent['training']:.1f}, "
        f"engine {spent['engine']:.1f}; ratio {total / sum(spent.values()):.2f}"
    )
    return total


if __name__ == "__main__":
    player.train = timed("training", player.train)
    Engine.recommend = timed("engine", Engine.recommend)
    Engine.track = timed("engine", Engine.track)
    size = int(sys.argv[1]) if sys.argv[1:] else 20_000
    for protocol in ("timeline", "session", "given-n"):
        small, large = measure(size, protocol), measure(10 * size, protocol)
        print(f"{protocol:9} ten times the log costs {large / small:.1f} times the time")
