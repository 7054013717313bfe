"""Live profiles that still hold erased events, as after an erasure while Redis was down."""

from collections.abc import Iterator, Mapping

from intently.core.profile.entries import HEADER
from intently.settings import Settings
from intently.storage.live import open_store


async def forget_erased(settings: Settings, erased: Mapping[str, int]) -> None:
    """Delete them whole. Later events in them are in the archive, and count after a training."""
    if not erased:
        return
    store = open_store(settings, patient=True)
    try:
        for owner, until in erased.items():
            _, (entries,) = await store.exchange([], [owner])
            if any(time <= until for time in _times(entries)):
                await store.forget([owner])
    finally:
        await store.close()


def _times(entries: bytes) -> Iterator[int]:
    start = 0
    while start < len(entries):
        _, time, _, _, length = HEADER.unpack_from(entries, start)
        yield time
        start += HEADER.size + length
