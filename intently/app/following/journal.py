"""Which rows of the catalog changed, so that a follower is sent only those.

Triggers keep the journal, from the day when a follower first asks. A change has a number and a
random stamp, which together are its mark. The stamp tells a restored catalog, whose numbers come
round again, from the one that the follower copied.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from intently.app.catalog.tables import CatalogTables
from intently.app.files import transaction

# The key and the columns of each table that lists need. Row ids order a product's variants.
TABLES = {
    "state": ("identity", "identity, version, listed"),
    "items": ("id", "rowid, id, product, fields"),
    "products": ("id", "id, version"),
    "names": ("name", "name, item"),
    "logged": ("id", "id, fields"),
    "deleted": ("id", "id, product"),
}
# A follower that is further behind copies the catalog whole, which then costs about as much.
KEPT_CHANGES = 2_000_000

_MARK = "number || ':' || stamp"


class Journal(CatalogTables):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path

    def mark(self) -> str:
        """Of the latest change; empty before any follower has asked."""
        return _latest(self._db) if self._is_kept() else ""

    def write_changes(self, since: str, target: Path) -> None:
        """A database of the rows that changed after this mark; of all rows, if it is unknown.

        SQLite does all the copying, and so leaves Python to the requests.
        """
        if not self._is_kept():
            self._begin()
        with closing(sqlite3.connect(target, timeout=30, isolation_level=None)) as copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            copy.execute("ATTACH ? AS catalog", (str(self._path),))
            with transaction(copy, write=False):
                known = copy.execute(
                    f"SELECT number FROM journal WHERE number = CAST(?1 AS INT) AND {_MARK} = ?1",
                    (since,),
                ).fetchone()
                copy.execute(
                    "CREATE TABLE about AS SELECT ? AS mark, ? AS whole", (_latest(copy), not known)
                )
                copy.execute(
                    """CREATE TABLE changed AS SELECT DISTINCT place, key FROM journal
                       WHERE number > ?""",
                    known or (2**62,),
                )
                for table, (key, columns) in TABLES.items():
                    where = f"WHERE {key} IN (SELECT key FROM changed WHERE place = '{table}')"
                    copy.execute(
                        f"""CREATE TABLE new_{table} AS SELECT {columns} FROM catalog.{table}
                            {where if known else ""}"""
                    )

    def _is_kept(self) -> bool:
        return bool(self._db.execute("PRAGMA table_info(journal)").fetchall())

    def _begin(self) -> None:
        with transaction(self._db):
            if self._is_kept():
                return
            self._db.execute(
                """CREATE TABLE journal (number INTEGER PRIMARY KEY,
                   stamp INTEGER DEFAULT (random()), place TEXT, key TEXT)"""
            )
            self._db.execute("INSERT INTO journal DEFAULT VALUES")
            for table, (key, _) in TABLES.items():
                for action, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
                    self._db.execute(
                        f"""CREATE TRIGGER journal_{table}_{action} AFTER {action} ON {table} BEGIN
                            INSERT INTO journal (place, key) VALUES ('{table}', {row}.{key}); END"""
                    )
            self._db.execute(
                f"""CREATE TRIGGER journal_trimmed AFTER UPDATE ON state BEGIN DELETE FROM journal
                    WHERE number <= (SELECT max(number) FROM journal) - {KEPT_CHANGES}; END"""
            )


def _latest(database: sqlite3.Connection) -> str:
    found = database.execute(f"SELECT {_MARK} FROM journal ORDER BY number DESC LIMIT 1")
    return str(found.fetchall()[0][0])
