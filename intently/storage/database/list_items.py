"""The items of recorded lists, which the ledger keeps as short hashes."""

from collections.abc import Iterable

from xxhash import xxh32_digest

_HASH_BYTES = 4


def item_hashes(items: Iterable[str]) -> bytes:
    """A short hash of each item: enough to tell whether a list held it."""
    return b"".join(map(xxh32_digest, map(str.encode, items)))


def has_any(hashes: bytes, names: Iterable[str]) -> bool:
    held = {hashes[at : at + _HASH_BYTES] for at in range(0, len(hashes), _HASH_BYTES)}
    return any(item_hashes([name]) in held for name in names)
