import itertools
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from intently.core.errors import UserError
from intently.offline.archive import archive as archive_module
from intently.offline.archive.archive import Archive
from intently.offline.archive.table import EVENTS
from intently.offline.ingest.importing import import_files
from intently.settings import Settings
from intently.storage.database.catalog import CatalogDatabase
from tests.support.shop import event, table

HEADER = "timestamp,visitor_id,type,item_id\n"


@pytest.fixture
def settings(tmp_path):
    return Settings(data=tmp_path / "data [shop]")


@pytest.fixture
def archive(settings):
    return Archive(settings.path("archive"))


@pytest.fixture
def log(write):
    """A file with one view of each of these items, all in one instant."""
    return lambda items: write(HEADER + "".join(f"1,v,view,{i}\n" for i in items), f"{items}.csv")


def items(archive):
    return "".join(archive.scan().sort("timestamp", "position").collect()["item_id"])


def undo(archive, import_id):
    with archive.writing() as change:
        return change.undo(import_id)


def stored(settings):
    return {path: path.read_bytes() for path in settings.data.rglob("*.parquet")}


def item(settings, item_id):
    with closing(CatalogDatabase(settings.path("catalog.db"))) as catalog:
        return catalog.item(item_id)


def test_an_empty_archive_has_the_schema(archive):
    assert archive.scan().collect().equals(EVENTS.to_frame())


def test_a_second_import_of_a_file_adds_nothing(settings, archive, log):
    import_files(settings, [log("aab")], None)
    before = stored(settings)
    (again,) = import_files(settings, [log("aab")], None).logs
    assert (again.added, again.import_id, again.imported_before) == (0, 1, True)
    assert stored(settings) == before
    assert items(archive) == "aab"


def test_overlapping_files_count_an_event_once_in_order_of_import(settings, archive, log):
    import_files(settings, [log("zyx")], None)
    summary = import_files(settings, [log("xcb"), log("bxxa"), log("")], None)
    assert [one.added for one in summary.logs] == [2, 2, 0]
    assert summary.archived_events == 7
    assert items(archive) == "zyxcbxa"


@pytest.mark.parametrize("order", list(itertools.permutations([1, 2, 3])))
def test_an_undo_leaves_what_the_other_imports_brought(
    order, settings, archive, log, small_batches
):
    files = {1: "abcdefghijklmnop", 2: "ponmlkjiqrstuvwx", 3: "xwba0123ijklmnop"}
    import_files(settings, [log(text) for text in files.values()], None)
    for import_id in order:
        before = len(items(archive))
        removed = undo(archive, import_id)
        del files[import_id]
        assert items(archive) == "".join(dict.fromkeys("".join(files.values())))
        assert removed == before - len(items(archive))


def test_an_undone_file_can_be_imported_again_under_a_new_id(settings, archive, log):
    import_files(settings, [log("ab")], None)
    undo(archive, 1)
    assert import_files(settings, [log("ab")], None).logs[0].import_id == 2
    with pytest.raises(UserError, match="no import 1"):
        undo(archive, 1)
    assert items(archive) == "ab"


def test_a_reader_outlives_an_undo_whose_files_go_later(settings, archive, log, monkeypatch):
    import_files(settings, [log("ab")], None)
    reading = archive.scan()
    undo(archive, 1)
    assert len(reading.collect()) == 2
    monkeypatch.setattr(archive_module, "RETIRED_FOR", 0)
    import_files(settings, [], None)
    assert not stored(settings)


@pytest.mark.parametrize(
    ("row", "catalog", "message"),
    [
        ("1,v,,a\n", "item_id,title\na,New\n", "bad.csv, line 2, column type"),
        ("", "item_id,title\na,New\n,Nameless\n", "catalog.csv, line 3, column item_id"),
        ("", "item_id,group_id\na,b\nb,c\n", "catalog.csv, column group_id"),
    ],
)
def test_one_bad_file_changes_nothing(row, catalog, message, settings, archive, log, write):
    import_files(settings, [log("ab")], write("item_id,title\na,Old\n", "catalog.csv"))
    before = stored(settings), archive.manifest(), item(settings, "a")
    events = [log("cd"), write(HEADER + row, "bad.csv")]
    with pytest.raises(UserError, match=message):
        import_files(settings, events, write(catalog, "catalog.csv"))
    assert (stored(settings), archive.manifest(), item(settings, "a")) == before


KILLED_WHILE_ARCHIVING = """
import os, signal, sys
from pathlib import Path
from intently.settings import Settings
from intently.offline.ingest.importing import import_files

def report(stage, done, total):
    if stage.startswith("Archiving"):
        os.kill(os.getpid(), signal.SIGKILL)

import_files(Settings(data=sys.argv[1]), [Path(sys.argv[2])], None, report)
"""


def test_a_killed_import_changes_nothing_and_the_next_one_tidies_up(settings, archive, log):
    import_files(settings, [log("ab")], None)
    before = stored(settings)
    command = [sys.executable, "-c", KILLED_WHILE_ARCHIVING, settings.data, log("cd")]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert stored(settings) != before
    assert items(archive) == "ab"
    import_files(settings, [log("ab")], None)
    assert stored(settings) == before


def test_writers_take_turns(archive):
    def drain(item):
        with archive.writing() as change:
            change.add_live(table([event("v", "view", item)]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(drain, "abcdefgh"))
    assert sorted(archive.scan().collect()["item_id"]) == list("abcdefgh")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [(json.dumps({"format": 2}), "has format 2"), ("{", "is damaged"), (None, "is missing")],
)
def test_a_manifest_that_cannot_be_read_costs_no_events(manifest, message, settings, archive, log):
    import_files(settings, [log("ab")], None)
    before, path = stored(settings), archive.folder / "manifest.json"
    path.unlink()
    if manifest:
        path.write_text(manifest)
    with pytest.raises(UserError, match=message):
        import_files(settings, [log("cd")], None)
    assert stored(settings) == before


def test_a_later_catalog_changes_only_the_columns_that_it_has(settings, write):
    import_files(settings, [], write("item_id,title,brand,available\na,Mug,Acme,false\n"))
    summary = import_files(settings, [], write("item_id,brand,available\na,,\n"))
    assert summary.catalog.changed == 1
    assert item(settings, "a") == {"item_id": "a", "title": "Mug", "available": False}
