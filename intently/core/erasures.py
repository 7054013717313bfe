"""Who has been erased, and the keyed hashes that stand for people where their ids must not."""

from collections.abc import Iterable, Sequence
from hashlib import blake2s
from typing import NamedTuple

PSEUDONYM_BYTES = 16


class Pseudonyms:
    """Its key is apart from the API's keys, so that those can be rotated."""

    def __init__(self, key: bytes) -> None:
        self._keyed = blake2s(key=key, digest_size=PSEUDONYM_BYTES)

    def __call__(self, person: str) -> bytes:
        hashed = self._keyed.copy()
        hashed.update(person.encode())
        return hashed.digest()


class Erasure(NamedTuple):
    pseudonym: bytes
    until: int  # events up to this time are hidden
    made: int


class Erasures:
    """The erasures at one moment, oldest first. It never changes, so any thread may read it."""

    def __init__(self, pseudonyms: Pseudonyms, records: Iterable[Erasure] = ()) -> None:
        self.pseudonyms = pseudonyms
        self.records = list(records)
        self.until: dict[bytes, int] = {}
        for pseudonym, until, _ in self.records:
            self.until[pseudonym] = max(until, self.until.get(pseudonym, 0))

    @property
    def version(self) -> int:
        """Rises with each erasure, since none is ever taken back."""
        return len(self.records)

    def erased_at(self, person: str) -> int:
        """The time up to which this id's events are hidden; 0 if it was never erased."""
        return self.until.get(self.pseudonyms(person), 0) if self.until else 0

    def times(self, people: Sequence[str]) -> list[int]:
        """`erased_at` for each."""
        return list(map(self.erased_at, people))
