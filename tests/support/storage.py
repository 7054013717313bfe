"""A shop's storage, as a command with the same variables would open it."""

from intently.settings import PREFIX, Settings
from intently.storage.storage import Storage


def storage_at(data, env=None, **settings):
    given = {name.removeprefix(PREFIX).lower(): value for name, value in (env or {}).items()}
    return Storage(Settings(data=data, **given | settings))
