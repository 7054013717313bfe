"""People as the ledger knows them: by pseudonym, and not at all once erased."""

import sqlite3
from collections.abc import Sequence

from intently.core.erasures import Erasure, Pseudonyms


class People:
    def __init__(
        self, ledger: sqlite3.Connection, pseudonyms: Pseudonyms, erasures: Sequence[Erasure]
    ) -> None:
        self._ledger = ledger
        self._pseudonyms = pseudonyms
        self.erased = {one.pseudonym: one.until for one in sorted(erasures)}

    def pseudonym(self, person: str | None) -> bytes | None:
        return self._pseudonyms(person) if person else None

    def hidden(self, time: int, *people: bytes | None) -> bool:
        return any(one and time <= self.erased.get(one, -1) for one in people)

    def logged_in(self, customer: bytes | None, visitor: bytes | None, time: int) -> None:
        if customer and visitor and customer != visitor:
            self._ledger.execute(
                """INSERT INTO logins VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET time = ?3 WHERE time < ?3""",
                (customer, visitor, time),
            )
