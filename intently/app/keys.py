"""The two keys: from the settings or, failing that, made once and kept in the data folder."""

import json
import secrets
from typing import NamedTuple

from filelock import FileLock

from intently.app.errors import UserError, check_format
from intently.app.files import replace_text
from intently.app.settings import Settings

FORMAT = 1


class Keys(NamedTuple):
    secret: str
    public: str


def load_keys(settings: Settings) -> Keys:
    secret, public = settings.secret_key, settings.public_key
    keys = Keys(
        secret.get_secret_value() if secret else _stored(settings).secret,
        public.get_secret_value() if public else _stored(settings).public,
    )
    if keys.secret == keys.public:
        raise UserError("The secret key must differ from the public key, which anyone can read.")
    return keys


def _stored(settings: Settings) -> Keys:
    path = settings.path("keys.json")
    with FileLock(f"{path}.lock"):
        if not path.exists():
            made = Keys(f"sk_{secrets.token_hex(24)}", f"pk_{secrets.token_hex(16)}")
            replace_text(path, json.dumps({"format": FORMAT, **made._asdict()}, indent=1))
    try:
        stored = json.loads(path.read_bytes())
        check_format(str(path), stored["format"], FORMAT)
        return Keys(stored["secret"], stored["public"])
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{path} is damaged. Restore it, or delete it to get new keys.") from None
