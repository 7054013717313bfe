"""The settings and keys that a follower last heard of. Their file marks the folder as its own."""

import secrets
from typing import Any

from pydantic import BaseModel, SecretStr

from intently.app.errors import UserError, check_format
from intently.app.files import replace_text
from intently.app.following.protocol import Shared, State, fingerprint
from intently.app.settings import FOLLOWER_FILE, Settings

FORMAT = 1


class Terms(BaseModel):
    format: int = FORMAT
    settings: dict[str, Any]
    public_keys: list[str]
    secret_keys: list[str]  # the fingerprints of those that the main instance takes
    redis: str = ""  # the fingerprint of the one that was shown to be shared
    whole: bool = False  # whether the first copy was finished

    def after(self, state: State) -> "Terms":
        heard = {name: getattr(state, name) for name in ("settings", "public_keys", "secret_keys")}
        return self.model_copy(update=heard)

    def save(self, settings: Settings) -> None:
        replace_text(settings.path(FOLLOWER_FILE), self.model_dump_json(indent=1))

    def over(self, own: Settings) -> Settings:
        """The settings in force."""
        working = [key for key in secret_keys(own) if fingerprint(key) in self.secret_keys]
        keys: dict[str, SecretStr | None] = {}
        # Once all its secret keys are retired, it has one that nobody knows.
        for role, found in (
            ("secret", working or [secrets.token_hex(32)]),
            ("public", self.public_keys),
        ):
            first, *others = map(SecretStr, found)
            keys |= {f"{role}_key": first, f"other_{role}_key": others[0] if others else None}
        return own.model_copy(update=dict(Shared.model_validate(self.settings)) | keys)


def secret_keys(own: Settings) -> list[str]:
    return [key.get_secret_value() for key in (own.secret_key, own.other_secret_key) if key]


def read_terms(settings: Settings) -> Terms:
    path = settings.data / FOLLOWER_FILE
    try:
        terms = Terms.model_validate_json(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} is damaged. Empty the folder, and it is copied anew.") from None
    check_format(str(path), terms.format, FORMAT)
    return terms
