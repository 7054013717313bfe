"""Live profiles, and the streams of events and served lists that wait for the worker."""

import asyncio
from contextlib import suppress

from intently.core.fields import DAY
from intently.settings import Settings
from intently.storage.live.protocol import SERVED_LIFETIME, Mark, Store, StoreUnavailable

FILE = "store.db"


def open_store(settings: Settings, mark: Mark, *, patient: bool = False) -> Store:
    """The store that the settings name, for the shop with this mark. See `Storage.live`."""
    kept_for = min(SERVED_LIFETIME, (settings.retention_days or 0) * DAY or SERVED_LIFETIME)
    if settings.redis_url:
        from intently.storage.live.redis import RedisStore

        url = settings.redis_url.get_secret_value()
        return RedisStore(url, mark, patient=patient, served_lifetime=kept_for)
    from intently.storage.live.sqlite import SqliteStore

    return SqliteStore(settings.path(FILE), mark, patient=patient, served_lifetime=kept_for)


def check_and_close(store: Store) -> None:
    """As a command starts: raise OtherShop for another shop's store, but go on if it is down.

    The store must be a patient one.
    """

    async def check() -> None:
        try:
            with suppress(StoreUnavailable):
                await store.check()
        finally:
            await store.close()

    asyncio.run(check())
