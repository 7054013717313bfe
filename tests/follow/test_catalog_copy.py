"""Whatever is written to a catalog, its copy has the same rows."""

import random
import sqlite3
from contextlib import closing, suppress

import pytest

from intently.app.catalog.database import CatalogDatabase
from intently.app.catalog.item import Item
from intently.app.errors import FieldError
from intently.app.following import journal
from intently.app.following.catalog import CatalogCopy
from intently.app.following.journal import TABLES, Journal


class Catalogs:
    def __init__(self, folder):
        self.folder = folder
        self.main, self.journal = CatalogDatabase(folder / "a.db"), Journal(folder / "a.db")
        self.copy = CatalogCopy(folder / "b.db")

    def pull(self):
        """Returns the bytes that were sent."""
        sent = self.folder / "sent.db"
        sent.unlink(missing_ok=True)
        self.journal.write_changes(self.copy.mark, sent)
        self.copy.apply(sent)
        assert self.copy.mark == self.journal.mark()
        assert rows(self.folder / "a.db") == rows(self.folder / "b.db")
        return sent.stat().st_size


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        return {
            table: sorted(database.execute(f"SELECT {columns} FROM {table}"))
            for table, (_, columns) in TABLES.items()
        }


@pytest.fixture
def catalogs(tmp_path):
    return Catalogs(tmp_path)


def test_every_kind_of_write_reaches_the_copy(catalogs):
    dice, main, ids = random.Random(0), catalogs.main, list("abcdefg")

    def item(**more):
        return Item(item_id=dice.choice(ids), price=dice.randrange(5), **more)

    writes = [
        lambda: main.put([item(), item(aliases=dice.sample("wxyz", dice.randrange(3)))]),
        lambda: main.put([item(group_id=dice.choice([*ids, None]))]),
        lambda: main.put_logged([item()]),
        lambda: main.forget_logged([dice.choice(ids)]),
        lambda: main.delete(dice.choice(ids)),
        lambda: main.mark_absent([dice.choice(ids)]),
    ]
    for _ in range(60):
        for write in dice.choices(writes, k=dice.randrange(5)):
            with suppress(FieldError):  # a variant of a variant
                write()
        catalogs.pull()
    assert catalogs.copy.whole_copies == 1


def test_a_change_sends_only_its_rows(catalogs):
    catalogs.main.put(Item(item_id=f"sku-{number}", title="x" * 200) for number in range(5000))
    whole = catalogs.pull()
    catalogs.main.put([Item(item_id="sku-7", available=False)])
    assert catalogs.pull() < whole / 25


def test_a_restored_catalog_is_copied_whole_though_its_numbers_come_round_again(catalogs):
    catalogs.pull()
    catalogs.main.copy_to(catalogs.folder / "backup.db")
    catalogs.main.put([Item(item_id="lost")])
    catalogs.pull()
    with (
        closing(sqlite3.connect(catalogs.folder / "backup.db")) as backup,
        closing(sqlite3.connect(catalogs.folder / "a.db")) as restored,
    ):
        backup.backup(restored)
    catalogs.main.put([Item(item_id="found")])
    assert catalogs.main.version == catalogs.copy.version
    catalogs.pull()
    assert catalogs.copy.whole_copies == 2


def test_the_journal_is_bounded_and_a_copy_that_it_has_left_behind_starts_anew(
    catalogs, monkeypatch
):
    monkeypatch.setattr(journal, "KEPT_CHANGES", 10)
    catalogs.pull()
    catalogs.main.put(Item(item_id=f"sku-{number}") for number in range(50))
    catalogs.pull()
    assert catalogs.copy.whole_copies == 2
    with closing(sqlite3.connect(catalogs.folder / "a.db")) as database:
        assert database.execute("SELECT count(*) FROM journal").fetchone()[0] <= 11
