"""The keys that work now, in a process that outlives a change of keys."""

import logging
from hmac import compare_digest

from intently.core.errors import UserError
from intently.settings import Settings
from intently.storage.database.keys import FILE, Role, load_keys

log = logging.getLogger("intently")

_ROLES: tuple[Role, ...] = ("public", "secret")


class Keyring:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file = settings.data / FILE
        self._read = self._written()
        self._load()

    def role_of(self, given: bytes) -> Role | None:
        for key, role in self._keys:
            if compare_digest(given, key):
                return role
        # A new key works at once, and not only from the next routine refresh.
        return self.role_of(given) if self.refresh() else None

    def refresh(self) -> bool:
        """Whether the file of keys has changed."""
        written = self._written()
        if written in (None, self._read):
            return False
        self._read = written
        try:
            self._load()
        except (UserError, OSError) as error:
            log.error("The keys stay as they were. %s", error)
        return True

    def _load(self) -> None:
        keys = load_keys(self._settings)
        self.secrets = keys.working("secret")
        self._keys = [(key.encode(), role) for role in _ROLES for key in keys.working(role)]

    def _written(self) -> tuple[int, int] | None:
        try:
            status = self._file.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size
