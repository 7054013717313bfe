"""The keys that work now."""

from hmac import compare_digest

from intently.storage.database.keys import Keys, Role

_ROLES: tuple[Role, ...] = ("public", "secret")


class Keyring:
    def __init__(self, keys: Keys) -> None:
        self.secrets = keys.working("secret")
        self._keys = [(key.encode(), role) for role in _ROLES for key in keys.working(role)]

    def role_of(self, given: bytes) -> Role | None:
        return next((role for key, role in self._keys if compare_digest(given, key)), None)
