import asyncio
import json

import polars as pl
import pytest

from intently.clock import now
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.profile.entries import to_write
from intently.offline.checks import passes
from intently.offline.checks.checkup import check_up
from intently.offline.ingest.importing import import_files
from intently.settings import Settings
from intently.storage.live import open_store
from intently.storage.snapshot_format import read_manifest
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


@pytest.fixture
def settings(tmp_path):
    return Settings(data=tmp_path / "data")


@pytest.fixture
def file(tmp_path):
    def write(rows, name="events.csv"):
        pl.DataFrame(rows).write_csv(tmp_path / name)
        return tmp_path / name

    return write


def warned(settings, *paths, catalog=None):
    checks = check_up(settings, paths, catalog).checks
    return {one.name: one.counts for one in checks if one.status == "warning"}


def test_a_sound_log_is_counted_and_nothing_is_written(settings, file):
    path = file(shoppers())
    data = check_up(settings, [path], None).data
    assert data.types == {"view": 800, "purchase": 40}
    assert (data.visitors, data.sessions, data.items) == (400, 400, 8)
    assert warned(settings, path) == {}
    assert not settings.data.exists()


def test_a_log_read_in_passes_gives_the_same_result(settings, file, monkeypatch):
    bot = [
        event("bot", "view", f"p{n % 5}", timestamp=START // SECOND + n // 5) for n in range(2000)
    ]
    path = file(shoppers() + bot)
    whole = check_up(settings, [path], None)
    monkeypatch.setattr(passes, "_ROWS_A_PASS", 700)
    assert check_up(settings, [path], None) == whole
    assert warned(settings, path) == {
        "bot_like_visitors": {"visitors": 1, "events": 2000},
        "crowded_views": {"views": 400, "events": 2000, "most_items": 5},
    }


def test_bought_variants_are_found_until_the_catalog_joins_them(settings, file):
    path = file(shoppers(bought="sku{}"))
    products = [{"item_id": f"p{n}", "group_id": None} for n in range(8)]
    variants = [{"item_id": f"sku{n}", "group_id": f"p{n}"} for n in range(7)]
    assert warned(settings, path) == {"bought_never_viewed": {"items": 7, "purchases": 40}}
    assert warned(settings, path, catalog=file(products + variants, "items.csv")) == {}


def test_items_missing_from_the_stored_catalog_are_counted(settings, file):
    import_files(settings, [], file([{"item_id": f"p{n}"} for n in range(7)], "items.csv"))
    assert warned(settings, file(shoppers())) == {"missing_items": {"items": 1, "events": 57}}


def test_days_of_a_log_without_clock_times_are_not_crowded_views(settings, file):
    rows = [event("v", "view", f"p{n}", timestamp="2024-03-05") for n in range(12)]
    assert list(warned(settings, file(rows))) == ["too_little_data"]


def test_a_gap_and_a_time_in_the_future_are_found(settings, file):
    ahead = event("late", "view", "p1", timestamp=(now() + 30 * DAY) // SECOND)
    assert warned(settings, file([*shoppers(), *shoppers("w", 7), ahead])) == {
        "time_gaps": {"gaps": 1, "days": 3},
        "future_times": {"events": 1},
    }


def test_only_other_events_of_an_imported_span_are_an_alarm(settings, file):
    import_files(settings, [file(shoppers())], None)
    assert warned(settings, file(shoppers())) == {}
    assert warned(settings, file(shoppers(days=6), "longer.csv")) == {}
    other = file(shoppers("w", 2), "other.csv")
    assert list(warned(settings, other)) == ["covered_span"]
    import_files(settings, [other], None)
    assert warned(settings, other) == {}
    assert list(warned(settings)) == ["covered_span"]


def test_orders_beside_views_and_shards_of_one_export_are_no_alarm(settings, file):
    views, orders = ([e for e in shoppers() if e["type"] == t] for t in ("view", "purchase"))
    assert warned(settings, file(views, "views.csv"), file(orders, "orders.csv")) == {}
    assert warned(settings, file(shoppers(), "part-0.csv"), file(shoppers("w"), "part-1.csv")) == {}


def test_a_span_that_live_tracking_covers_is_found(settings, file, store_env):
    settings = Settings(data=settings.data, redis_url=store_env.get("INTENTLY_REDIS_URL"))

    async def track():
        store = open_store(settings)
        await store.exchange([to_write(Event(**event("a", "view", "p1")).record(START + 3 * DAY))])
        await store.close()

    asyncio.run(track())
    assert warned(settings, file(shoppers())) == {"covered_span": {"events": 210}}
    assert warned(settings, file(shoppers(days=3))) == {}


def test_training_prints_and_keeps_what_the_command_finds(settings, file):
    path, data = file(shoppers(days=1, bought="sku{}")), ("--data", settings.data)
    assert "Warning: bought_never_viewed" in intently("train", path, *data).stderr
    (snapshot,) = (settings.data / "snapshots").glob("*/manifest.json")
    kept = [one.model_dump() for one in read_manifest(snapshot.parent).checks]
    assert json.loads(intently("check", "--json", *data).stdout)["checks"] == kept


def test_the_simulated_shop_is_sound(settings, simulated, tmp_path):
    simulated[0].drop("key", "position").write_parquet(tmp_path / "shop.parquet")
    assert warned(settings, tmp_path / "shop.parquet") == {}


def test_both_faults_of_a_real_shops_tags_are_found(settings, real_data):
    found = warned(settings, real_data / "exports" / "ga4-bigquery-day.parquet")
    assert list(found) == ["bought_never_viewed", "crowded_views"]


def test_a_wholesalers_holidays_and_regulars_are_no_alarm(settings, real_data):
    assert warned(settings, real_data / "retail" / "events.csv") == {}
