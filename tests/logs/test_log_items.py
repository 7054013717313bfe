import asyncio
from contextlib import closing

import pytest

from intently.app.engine import Engine
from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.catalog.item import Item
from intently.core.query import Query
from intently.core.serving import Snapshot
from intently.core.snapshot.models import Models
from intently.offline.ingest.importing import import_files, undo_import
from intently.offline.replay.run import replay
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.sqlite import SqliteStore

HEADER = "timestamp,visitor_id,type,item_id,brand,price\n"
LOG = HEADER + "1,v,view,a,Acme,8\n2,v,view,b,Bolt,\n3,v,view,c,,\n"


@pytest.fixture
def catalog(storage):
    with closing(CatalogDatabase(storage)) as database:
        yield database


def listed(catalog, **query):
    """What a visitor gets before any training, when the catalog alone speaks."""
    engine = Engine(SqliteStore(), Snapshot(None, Models.untrained()), catalog)
    reply = asyncio.run(engine.recommend(Query(fields=["brand", "price"], **query), 0))
    return {item["item_id"]: (item["brand"], item["price"]) for item in reply["items"]}


@pytest.mark.parametrize("order", ["together", "log first", "catalog first"])
def test_a_log_only_fills_the_gaps_of_a_shops_catalog(order, storage, catalog, write):
    logs, items = [write(LOG)], write("item_id,price\na,10\n", "items.csv")
    steps = {
        "together": [(logs, items)],
        "log first": [(logs, None), ([], items)],
        "catalog first": [([], items), (logs, None)],
    }
    for step in steps[order]:
        import_files(storage, *step)
    import_files(storage, [write(HEADER + "4,v,view,d,Dent,1\n", "later.csv")], None)
    assert listed(catalog) == listed(catalog, filter={"brand": "Acme"}) == {"a": ("Acme", 10)}


def test_features_from_logs_hide_no_other_item_and_go_with_an_undo(storage, catalog, write):
    import_files(storage, [write(LOG)], None)
    view = {"visitor_id": "v", "events": [{"type": "view", "item_id": "live"}]}
    assert listed(catalog, **view) == {"live": (None, None), "a": ("Acme", 8), "b": ("Bolt", None)}
    undo_import(storage, 1)
    assert listed(catalog) == {}


def test_a_later_log_leaves_alone_what_the_api_changed(storage, catalog, write):
    import_files(storage, [write(LOG)], None)
    catalog.put([Item(item_id="a", brand="Ours"), Item(item_id="b")])
    catalog.delete("b")
    import_files(storage, [write(HEADER + "5,v,view,a,New,9\n6,v,view,b,New,9\n")], None)
    assert listed(catalog) == listed(catalog, candidates=["a", "b"]) == {"a": ("Ours", 9)}


def test_a_replay_reads_as_its_spec_says_and_notes_what_it_skipped(storage, write):
    rows = [
        f"{1_700_000_000 + 100 * n + step},v{n},{type_},i{n % 7},{'Acme' if n % 7 else ''},1\n"
        for n in range(60)
        for step, type_ in enumerate(["schau", "buy", "scroll"])
    ]
    path = write(HEADER + "".join(rows) + "soon,v,buy,i1,,1\n")
    spec = ReplaySpec(strategies=["poprank"], reading={"types": {"schau": "view"}})
    result = replay(spec, storage.settings, [path.parent / "*.csv"]).result
    assert result.data.types == {"purchase": 60, "view": 60}
    assert "the event type 'scroll': 60" in result.notes[0]
    assert "line 182" in result.notes[1]
