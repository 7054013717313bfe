"""Every release opens the data folder that the first one wrote. See make_folder.py for its story.

Times are taken from the folder itself, so that nothing in it expires.
"""

import asyncio
import shutil
from contextlib import closing

import polars as pl
import pytest

from intently.app.earnings.report import earnings
from intently.app.engine import Engine
from intently.app.jobs.access import outcome_of
from intently.app.jobs.job import CASES, REPORT, TrainingRequest
from intently.core.erasures import Erasures
from intently.core.fields import MINUTE
from intently.core.query import Query
from intently.core.strategies import STRATEGIES
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.earnings.crediting import credit
from intently.offline.ingest.importing import undo_import
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.settings import load_settings
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs
from intently.storage.database.keys import load_keys
from intently.storage.live.sqlite import SqliteStore
from intently.storage.snapshots import Snapshots
from tests.formats.make_folder import BROWSER, FOLDER


@pytest.fixture
def settings(tmp_path):
    return load_settings(data=shutil.copytree(FOLDER, tmp_path / "data"))


@pytest.fixture
def then(settings):
    return read_erasures(settings)[-1].made + MINUTE


def test_its_settings_and_keys_hold(settings):
    assert (settings.currency, settings.training.factors) == ("EUR", 4)
    assert list(settings.placements["home"].arms) == ["control", "other"]
    keys = load_keys(settings)
    assert keys.working("secret") == ["made-up-secret"]
    assert keys.working("public") == ["made-up-public", "made-up-other_public"]


def test_its_lists_come_from_the_snapshot_the_store_the_catalog_and_the_erasures(settings, then):
    snapshots = Snapshots(settings.data / "snapshots")
    store = SqliteStore(settings.data / "store.db", clock=lambda: then)
    with (
        closing(CatalogDatabase(settings.data / "catalog.db")) as catalog,
        closing(Erasures(settings)) as erasures,
    ):
        engine = Engine(store, snapshots.load(snapshots.current()), catalog, settings, erasures)

        def ids(**query):
            reply = asyncio.run(engine.recommend(Query(**query), then))
            return [item["item_id"] for item in reply["items"]]

        everything = ids(strategy="poprank", n=99)
        assert (len(everything), everything[:3]) == (16, ["mug-1", "mug-2", "mug-3"])
        assert not {"mug-0", "hat-5"} & set(everything)  # sold out, and deleted
        assert "mug-1" not in ids(strategy="poprank", exclude=["007"])
        assert catalog.find("bag-2")["price"] == 12
        assert ids(user_id="customer-5", placement="buy_again") == ["mug-5"]
        assert ids(user_id="customer-4", placement="buy_again") == []
        assert ids(visitor_id="cy", placement="recently_viewed") == ["hat-1"]
        assert [name for name in STRATEGIES if not ids(visitor_id="cy", strategy=name)] == []
    asyncio.run(store.close())


def test_its_archive_takes_the_waiting_events_and_trains(settings):
    archive = Archive(settings.data / "archive")

    def of(visitor):
        rows = archive.scan().filter(pl.col("visitor_id") == visitor).sort("position").collect()
        return rows.select("type", pl.coalesce("item_id", "value")).rows()

    assert [one.id for one in archive.manifest().imports] == [1, 2, 3]
    assert of("customer-0") == [("view", "mug-0"), ("purchase", "mug-0")]
    assert of("bo") == [("view", "mug-1"), ("purchase", "mug-1")]
    assert of(BROWSER) == [("purchase", "bag-1")]
    assert of("customer-3") == of("customer-4") == of("nobody") == of("cy") == []
    assert drain(settings) == 2
    assert of("cy") == [("view", "hat-1"), ("search", "Blue Hats")]
    undo_import(settings, 2)
    assert sorted(of("ada")) == [("purchase", "mug-1"), ("view", "mug-2")]
    assert train_and_publish(settings, silent)[1].counts["events"] == 189 - 5 - 6 + 7


def test_its_jobs_have_their_results_and_one_is_still_queued(settings):
    with closing(Jobs(settings)) as jobs:
        (queued, trained), (replayed,) = jobs.latest("training", 9), jobs.latest("replay", 9)
        current = Snapshots(settings.data / "snapshots").current()
        assert outcome_of(jobs, trained).result["snapshot"] == current
        (row,) = outcome_of(jobs, replayed).result["results"]
        assert len(pl.read_parquet(jobs.results(replayed.id) / CASES)) == row["cases"] > 0
        assert row["strategy"] in (jobs.results(replayed.id) / REPORT).read_text()
        hold = jobs.claim()
        hold.release()
        assert hold.job_id == queued.id
        assert not TrainingRequest.model_validate_json(jobs.request(queued.id)[1]).force


def test_its_earnings_add_up_and_take_the_waiting_lists(settings, then):
    before = earnings(settings, 2, then)
    home = next(one for one in before.placements if one.placement == "home")
    assert (home.served, home.clicks, home.bought, home.revenue) == (1, 1, 1, 22)
    assert sum(arm.visitors for arm in home.test.arms) == 1
    credit(settings, then)
    after = earnings(settings, 2, then)
    assert (after.served, after.revenue) == (before.served + 1, 22)
