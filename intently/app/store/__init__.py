"""Live profiles, and the stream of events that the archive does not have yet."""

from intently.app.settings import Settings
from intently.app.store.protocol import Store


def open_store(settings: Settings) -> Store:
    if settings.redis_url:
        from intently.app.store.redis import RedisStore

        return RedisStore(settings.redis_url.get_secret_value())
    from intently.app.store.sqlite import SqliteStore

    return SqliteStore(settings.path("store.db"))
