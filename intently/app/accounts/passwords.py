"""Argon2id with the library's own parameters. The event loop never computes a hash."""

import asyncio
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from intently.core.errors import FieldError
from intently.storage.database.accounts import key_of

SHORTEST, LONGEST = 12, 1000
_LEAST_DISTINCT = 5

_hasher = PasswordHasher()
# A hash takes 64 MiB and several cores, which the lists need too.
_one_at_a_time = ThreadPoolExecutor(1, "passwords")


def check_strength(password: str, name: str, field: str) -> None:
    """Raises FieldError for a password that the account `name` may not choose."""
    if len(password) < SHORTEST:
        raise FieldError(field, f"a password has at least {SHORTEST} characters")
    if len(set(password)) < _LEAST_DISTINCT or key_of(password) == key_of(name):
        raise FieldError(field, "this is too easy to guess; try a few unrelated words")


def hash_now(password: str) -> str:
    return _hasher.hash(_normal(password))


async def hashed(password: str) -> str:
    return await asyncio.wrap_future(_one_at_a_time.submit(hash_now, password))


async def verified(password: str, stored: str | None) -> str | None:
    """None if the password is wrong. Otherwise the hash to keep: `stored`, or a stronger one.

    With no `stored` hash it takes just as long, so the time does not tell which names exist.
    """
    return await asyncio.wrap_future(_one_at_a_time.submit(_verified, password, stored))


def _verified(password: str, stored: str | None) -> str | None:
    decoy = _decoy()
    try:
        _hasher.verify(stored or decoy, _normal(password))
    except VerifyMismatchError:
        return None
    return hash_now(password) if stored and _hasher.check_needs_rehash(stored) else stored


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_hex())


def _normal(password: str) -> str:
    """Keyboards differ in how they compose the same accented letter."""
    return unicodedata.normalize("NFKC", password)
