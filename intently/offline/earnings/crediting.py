"""One round: the inbox and the archive's new events go into the ledger, and the old leaves it.

A source is marked as read only after its rows are in. After a crash in between they are read
again, and the ledger knows their keys: each counts once.
"""

import json
import sqlite3
from contextlib import closing

from intently.app.earnings import inbox, ledger
from intently.offline.earnings.claims import Claim, Claims
from intently.offline.earnings.forgetting import erase, expire
from intently.offline.earnings.lists import file_lists, read_batch
from intently.offline.earnings.people import People
from intently.offline.earnings.products import Products
from intently.storage.database.archive import Manifest
from intently.storage.database.erasures import read_erasures
from intently.storage.files import transaction
from intently.storage.storage import Storage

_BYTES_AT_ONCE = 16_000_000
# Ids are random, so a transaction touches pages all over their indexes.
_CACHE_KB = 64_000


def credit(storage: Storage, time: int) -> None:
    settings = storage.settings
    if not any((settings.data / name).exists() for name in (inbox.FILE, ledger.FILE)):
        return
    with (
        storage.leases.hold("earnings"),
        closing(ledger.open_ledger(settings)) as database,
        closing(Products(storage)) as products,
    ):
        database.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
        _Round(storage, database, products, time).run()


class _Round:
    def __init__(
        self, storage: Storage, ledger: sqlite3.Connection, products: Products, time: int
    ) -> None:
        self._storage, settings = storage, storage.settings
        self._settings, self._ledger, self._products, self._time = settings, ledger, products, time
        self._kept_for = inbox.kept_for(settings)
        self._erasures = read_erasures(storage)
        self._people = People(ledger, storage.pseudonyms, self._erasures.records)
        self._claims = Claims(ledger, products, time)

    def run(self) -> None:
        self._apply_erasures()
        try:
            self._read_inbox()
            with transaction(self._ledger):
                self._claims.retry()
            self._read_archive()
        finally:
            with transaction(self._ledger):
                expire(self._ledger, self._time, self._kept_for)

    def _apply_erasures(self) -> None:
        mark = str(self._erasures.version)
        with transaction(self._ledger):
            marking = "UPDATE state SET erasures = ?1 WHERE erasures != ?1"
            if self._ledger.execute(marking, (mark,)).rowcount:
                erase(self._ledger, self._people.erased)

    def _read_inbox(self) -> None:
        with closing(inbox.Inbox(self._settings)) as waiting:
            last, mark = waiting.last(), 0  # under steady traffic, it is never empty for long
            while mark < last and (found := waiting.oldest(_BYTES_AT_ONCE))[0]:
                bodies, mark = found
                batches = list(filter(None, map(read_batch, bodies)))
                with transaction(self._ledger):
                    for batch in batches:
                        file_lists(self._ledger, batch, self._people, self._time, self._kept_for)
                    shown = (one for batch in batches for one in batch["shown"])
                    self._claims.file(Claim(bytes.fromhex(one)) for one in shown)
                waiting.remove(mark)

    def _read_archive(self) -> None:
        manifest = Manifest.read(self._storage.database)
        position, read = self._ledger.execute("SELECT position, imports FROM state").fetchone()
        imports = [one.id for one in manifest.imports]
        if undone := set(json.loads(read)) - set(imports):
            self._ledger.executemany("DELETE FROM purchases WHERE source = ?", zip(undone))
        # Another import may hold the same orders. An archive from a backup has lower positions.
        if undone or position > manifest.next_position:
            position = 0
        elif position == manifest.next_position:
            return

        # Imported here, so that finding nothing to do is cheap.
        from intently.offline.archive.archive import Archive
        from intently.offline.earnings import pages
        from intently.offline.earnings.events import Events

        archive = Archive(self._storage)
        since = self._time - self._kept_for
        position, surplus = pages.judge_clients(self._ledger, archive, position, since)
        events = Events(self._ledger, self._people, self._products, self._claims, surplus)
        parts: dict[str, int | None] = dict.fromkeys(manifest.reported)
        for source in manifest.sources:
            if source.last_time > since:
                parts |= dict.fromkeys(source.files, source.id)
        for name, source_id in parts.items():
            events.file(archive.paths([name])[0], source_id, position, since)
        pages.judge_purchases(self._ledger, archive, since)
        self._ledger.execute(
            "UPDATE state SET position = ?, imports = ?",
            (manifest.next_position, json.dumps(imports)),
        )
