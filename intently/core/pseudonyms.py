"""A keyed hash of a visitor's or customer's id.

Its key is apart from the API's keys, so that those can be rotated.
"""

import json
import secrets
from hashlib import blake2s

from filelock import FileLock

from intently.core.errors import UserError, check_format
from intently.settings import Settings
from intently.storage.files import replace_text

FORMAT = 1
FILE = "pseudonyms.json"
PSEUDONYM_BYTES = 16


class Pseudonyms:
    def __init__(self, settings: Settings) -> None:
        path = settings.path(FILE)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                replace_text(path, json.dumps({"format": FORMAT, "key": secrets.token_hex(32)}))
        try:
            stored = json.loads(path.read_bytes())
            check_format(str(path), stored["format"], FORMAT)
            self._keyed = blake2s(key=bytes.fromhex(stored["key"]), digest_size=PSEUDONYM_BYTES)
        except (ValueError, LookupError, TypeError):
            raise UserError(f"{path} is damaged. Restore it: erasures depend on it.") from None

    def __call__(self, person: str) -> bytes:
        hashed = self._keyed.copy()
        hashed.update(person.encode())
        return hashed.digest()
