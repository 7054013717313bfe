"""A follower's catalog: the main one's rows, as they were at one moment."""

import threading
from pathlib import Path

from intently.app.catalog.tables import CatalogTables
from intently.app.files import transaction
from intently.app.following.journal import TABLES
from intently.app.following.main import Main
from intently.app.following.protocol import CHUNK_BYTES, State
from intently.app.settings import Settings

# The main instance answers once it has written the rows to a file.
_PATIENCE_SECONDS = 120
_LOG_BYTES = 2**24


class CatalogCopy(CatalogTables):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._db.executescript(
            f"""CREATE TABLE IF NOT EXISTS copied AS SELECT '' AS mark, 0 AS whole_copies;
                PRAGMA journal_size_limit = {_LOG_BYTES}; PRAGMA trusted_schema = OFF"""
        )

    @property
    def mark(self) -> str:
        return str(self._db.execute("SELECT mark FROM copied").fetchone()[0])

    @property
    def whole_copies(self) -> int:
        """When it rises, versions no longer tell a reader what has changed."""
        return int(self._db.execute("SELECT whole_copies FROM copied").fetchone()[0])

    def apply(self, changes: Path) -> None:
        """What `Journal.write_changes` wrote, all or nothing."""
        self._db.execute("ATTACH ? AS sent", (str(changes),))
        try:
            with transaction(self._db):
                [(mark, whole)] = self._db.execute("SELECT mark, whole FROM sent.about").fetchall()
                for table, (key, columns) in TABLES.items():
                    changed = f"{key} IN (SELECT key FROM sent.changed WHERE place = '{table}')"
                    self._db.execute(f"DELETE FROM {table} {'' if whole else f'WHERE {changed}'}")
                    self._db.execute(
                        f"INSERT INTO {table} ({columns}) SELECT * FROM sent.new_{table}"
                    )
                self._db.execute(
                    "UPDATE copied SET mark = ?, whole_copies = whole_copies + ?", (mark, whole)
                )
        finally:
            self._db.execute("DETACH sent")


class CatalogPull:
    def __init__(self, settings: Settings, main: Main) -> None:
        self._main = main
        self._copy = CatalogCopy(settings.path("catalog.db"))
        self._download = settings.path("catalog.download")
        self._turn = threading.Lock()

    def __call__(self, state: State) -> None:
        with self._turn:
            if (mark := self._copy.mark) and mark == state.catalog:
                return
            try:
                self._fetch(mark)
                self._copy.apply(self._download)
            finally:
                self._download.unlink(missing_ok=True)

    def close(self) -> None:
        self._copy.close()

    def _fetch(self, mark: str) -> None:
        with (
            self._main.stream(
                "GET", "catalog", params={"since": mark}, timeout=_PATIENCE_SECONDS
            ) as response,
            self._download.open("wb") as file,
        ):
            file.writelines(response.iter_bytes(CHUNK_BYTES))
