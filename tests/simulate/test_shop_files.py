from dataclasses import astuple
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from intently.core.catalog.item import Item
from intently.core.errors import UserError
from intently.core.events import Event
from intently.offline.simulate import log
from intently.offline.simulate.shop import write_shop

SMALL = {"events": 3000, "visitors": 100, "items": 50}


def contents(files):
    return [path.read_bytes() for path in astuple(files)]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_seed_decides_every_byte(tmp_path, format):
    first, again, other = (
        contents(write_shop(tmp_path / name, **SMALL, seed=seed, format=format))
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    )
    assert first == again
    assert all(one != two for one, two in zip(first, other, strict=True))


def test_both_formats_hold_the_same_shop(tmp_path):
    text = write_shop(tmp_path / "a", **SMALL)
    binary = write_shop(tmp_path / "b [1]", **SMALL, format="parquet")
    for csv, parquet in [(text.events, binary.events), (text.catalog, binary.catalog)]:
        table = pl.read_parquet(parquet.read_bytes())
        assert pl.read_csv(csv, schema=table.schema).equals(table)


@given(
    visitors=st.integers(1, 200),
    further=st.integers(0, 1000),
    items=st.integers(1, 3000),
    days=st.integers(1, 3),
)
@example(visitors=1, further=0, items=1, days=1)
def test_a_shop_has_exactly_the_size_asked_for(tmp_path_factory, visitors, further, items, days):
    end = datetime(2024, 3, 5, 20, 17, tzinfo=UTC)
    sizes = {"events": visitors + further, "visitors": visitors, "items": items, "days": days}
    files = write_shop(tmp_path_factory.mktemp("shop"), **sizes, end=end, format="parquet")
    events, catalog = pl.read_parquet(files.events), pl.read_parquet(files.catalog)
    assert len(events) == visitors + further
    assert events["visitor_id"].n_unique() == visitors
    assert len(catalog) == catalog["item_id"].n_unique() == catalog["title"].n_unique() == items
    assert set(events["item_id"].drop_nulls()) <= set(catalog["item_id"])
    assert events["timestamp"].is_between(end - timedelta(days), end, closed="left").all()


def test_the_log_is_whole_and_in_time_order_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "SESSIONS_PER_BATCH", 20)
    events = pl.read_parquet(write_shop(tmp_path, **SMALL, days=1, format="parquet").events)
    assert len(events) == SMALL["events"]
    assert events["timestamp"].is_sorted()
    assert events["session_id"].n_unique() == events.n_unique(["session_id", "visitor_id"])


def test_the_api_would_take_every_row(tmp_path):
    files = write_shop(tmp_path, **SMALL, format="parquet")
    for model, path in [(Event, files.events), (Item, files.catalog)]:
        for row in pl.read_parquet(path).iter_rows(named=True):
            assert model(**row).model_dump(include=set(row)) == row


def test_names_ids_and_a_note_say_that_it_is_simulated(tmp_path):
    files = write_shop(tmp_path, **SMALL)
    assert sorted(tmp_path.iterdir()) == sorted(astuple(files))
    assert all("simulated" in path.name.lower() for path in astuple(files))
    assert "are simulated" in files.note.read_text()
    ids = pl.read_csv(files.events, infer_schema=False).select("^.*_id$").unpivot().drop_nulls()
    assert ids["value"].str.starts_with("sim-").all()


@pytest.mark.parametrize("name", ["simulated-events.csv", "simulated-catalog.csv", "SIMULATED.txt"])
def test_a_file_that_is_there_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name} exists already"):
        write_shop(tmp_path, **SMALL)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_interrupted_run_leaves_nothing(tmp_path):
    def interrupt(stage, done, total):
        if done == SMALL["events"]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_shop(tmp_path, **SMALL, report=interrupt)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("wrong", "flag"),
    [
        ({"events": 0}, "--events"),
        ({"events": 10**12}, "--events"),
        ({"visitors": 3001}, "--visitors"),
        ({"items": -1}, "--items"),
        ({"days": 0}, "--days"),
        ({"seed": -1}, "--seed"),
        ({"end": datetime(1970, 1, 2)}, "--end"),
    ],
)
def test_an_impossible_shop_is_refused_by_its_flag(tmp_path, wrong, flag):
    with pytest.raises(UserError, match=flag):
        write_shop(tmp_path / "shop", **SMALL | wrong)
    assert list(tmp_path.iterdir()) == []
