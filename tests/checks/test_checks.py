import asyncio
import json

import polars as pl
import pytest

from intently.clock import now
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.profile.entries import to_write
from intently.offline import frames
from intently.offline.checks.checkup import check_up
from intently.offline.ingest.importing import import_files
from intently.storage.snapshots import Snapshots
from tests.support.command import intently
from tests.support.shop import START, event


def shoppers(name="v", first_day=0, days=4, bought="p{}"):
    """On each day 100 visitors view two items, and every tenth buys one."""
    events = []
    for number in range(100 * days):
        time = (START + first_day * DAY + number * DAY // 100) // SECOND
        steps = [("view", f"p{number % 7}"), ("view", f"p{number % 7 + 1}")]
        steps += [("purchase", bought.format(number % 7))] * (number % 10 == 0)
        events += [
            event(f"{name}{number}", *step, timestamp=time + at) for at, step in enumerate(steps)
        ]
    return events


IN_BOTH_FORMS = pytest.mark.parametrize("storage_env", ["folder", "cluster"], indirect=True)


@pytest.fixture
def storage_env(request):
    """A folder, unless the test is marked `IN_BOTH_FORMS`."""
    form = getattr(request, "param", "folder")
    return request.getfixturevalue("cluster_env") if form == "cluster" else {}


@pytest.fixture
def file(tmp_path):
    def write(rows, name="events.csv"):
        pl.DataFrame(rows).write_csv(tmp_path / name)
        return tmp_path / name

    return write


def warned(storage, *paths, catalog=None):
    checks = check_up(storage, paths, catalog).checks
    return {one.name: one.counts for one in checks if one.status == "warning"}


def test_a_sound_log_is_counted_and_nothing_is_written(tmp_path, file):
    path = file(shoppers())
    data = check_up(None, [path], None).data
    assert data.types == {"view": 800, "purchase": 40}
    assert (data.visitors, data.sessions, data.items) == (400, 400, 8)
    assert warned(None, path) == {}
    intently("check", path, "--data", tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_log_read_in_passes_gives_the_same_result(storage, file, monkeypatch):
    bot = [
        event("bot", "view", f"p{n % 5}", timestamp=START // SECOND + n // 5) for n in range(2000)
    ]
    path = file(shoppers() + bot)
    whole = check_up(storage, [path], None)
    monkeypatch.setattr(frames, "_ROWS_A_PASS", 700)
    assert check_up(storage, [path], None) == whole
    assert warned(storage, path) == {
        "bot_like_visitors": {"visitors": 1, "events": 2000},
        "crowded_views": {"views": 400, "events": 2000, "most_items": 5},
    }


def test_bought_variants_are_found_until_the_catalog_joins_them(storage, file):
    path = file(shoppers(bought="sku{}"))
    products = [{"item_id": f"p{n}", "group_id": None} for n in range(8)]
    variants = [{"item_id": f"sku{n}", "group_id": f"p{n}"} for n in range(7)]
    assert warned(storage, path) == {"bought_never_viewed": {"items": 7, "purchases": 40}}
    assert warned(storage, path, catalog=file(products + variants, "items.csv")) == {}


@IN_BOTH_FORMS
def test_items_missing_from_the_stored_catalog_are_counted(storage, file):
    import_files(storage, [], file([{"item_id": f"p{n}"} for n in range(7)], "items.csv"))
    assert warned(storage, file(shoppers())) == {"missing_items": {"items": 1, "events": 57}}


def test_days_of_a_log_without_clock_times_are_not_crowded_views(storage, file):
    rows = [event("v", "view", f"p{n}", timestamp="2024-03-05") for n in range(12)]
    assert list(warned(storage, file(rows))) == ["too_little_data"]


def test_a_gap_and_a_time_in_the_future_are_found(storage, file):
    ahead = event("late", "view", "p1", timestamp=(now() + 30 * DAY) // SECOND)
    assert warned(storage, file([*shoppers(), *shoppers("w", 7), ahead])) == {
        "time_gaps": {"gaps": 1, "days": 3},
        "future_times": {"events": 1},
    }


@IN_BOTH_FORMS
def test_only_other_events_of_an_imported_span_are_an_alarm(storage, file):
    import_files(storage, [file(shoppers())], None)
    assert warned(storage, file(shoppers())) == {}
    assert warned(storage, file(shoppers(days=6), "longer.csv")) == {}
    other = file(shoppers("w", 2), "other.csv")
    assert list(warned(storage, other)) == ["covered_span"]
    import_files(storage, [other], None)
    assert warned(storage, other) == {}
    assert list(warned(storage)) == ["covered_span"]


def test_orders_beside_views_and_shards_of_one_export_are_no_alarm(storage, file):
    views, orders = ([e for e in shoppers() if e["type"] == t] for t in ("view", "purchase"))
    assert warned(storage, file(views, "views.csv"), file(orders, "orders.csv")) == {}
    assert warned(storage, file(shoppers(), "part-0.csv"), file(shoppers("w"), "part-1.csv")) == {}


@IN_BOTH_FORMS
def test_a_span_that_live_tracking_covers_is_found(storage, file):
    async def track():
        store = storage.live()
        await store.exchange([to_write(Event(**event("a", "view", "p1")).record(START + 3 * DAY))])
        await store.close()

    asyncio.run(track())
    assert warned(storage, file(shoppers())) == {"covered_span": {"events": 210}}
    assert warned(storage, file(shoppers(days=3))) == {}


def test_training_prints_and_keeps_what_the_command_finds(storage, file):
    path, data = file(shoppers(days=1, bought="sku{}")), ("--data", storage.settings.data)
    assert "Warning: bought_never_viewed" in intently("train", path, *data).stderr
    snapshots = Snapshots(storage)
    kept = [one.model_dump() for one in snapshots.manifest(snapshots.current()).checks]
    assert json.loads(intently("check", "--json", *data).stdout)["checks"] == kept


def test_the_simulated_shop_is_sound(storage, simulated, tmp_path):
    simulated[0].drop("key", "position").write_parquet(tmp_path / "shop.parquet")
    assert warned(storage, tmp_path / "shop.parquet") == {}


def test_both_faults_of_a_real_shops_tags_are_found(storage, real_data):
    found = warned(storage, real_data / "exports" / "ga4-bigquery-day.parquet")
    assert list(found) == ["bought_never_viewed", "crowded_views"]


def test_a_wholesalers_holidays_and_regulars_are_no_alarm(storage, real_data):
    assert warned(storage, real_data / "retail" / "events.csv") == {}
