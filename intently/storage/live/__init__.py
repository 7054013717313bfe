"""Live profiles, and the stream of events that the archive does not have yet."""

from intently.settings import Settings
from intently.storage.live.protocol import Store


def open_store(settings: Settings, *, patient: bool = False) -> Store:
    """A `patient` store is for a caller that would rather wait for a profile than go without."""
    if settings.redis_url:
        from intently.storage.live.redis import RedisStore

        return RedisStore(settings.redis_url.get_secret_value(), patient=patient)
    from intently.storage.live.sqlite import SqliteStore

    return SqliteStore(settings.path("store.db"))
