"""Every release opens the data folders that earlier ones wrote. See make_folder.py for their story.

Times are taken from each folder itself, so that nothing in it expires.
"""

import polars as pl
import pytest
from argon2 import PasswordHasher

from intently.app.earnings.report import earnings
from intently.app.jobs.job import CASES, REPORT, TrainingRequest
from intently.app.routes.jobs import outcome_of
from intently.cli.terminal import existing_storage
from intently.core.fields import MINUTE
from intently.core.strategies import STRATEGIES
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.earnings.crediting import credit
from intently.offline.ingest.importing import undo_import
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.settings import load_settings
from intently.storage.database.accounts import Accounts
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs
from intently.storage.database.keys import load_keys
from intently.storage.database.merchandising import load_merchandising
from intently.storage.snapshots import Snapshots
from tests.formats.make_folder import BROWSER, PASSWORD
from tests.formats.opening import HERE, copy_of, lists_of

FORMATS = sorted(path.name for path in HERE.glob("format-*") if path.is_dir())


@pytest.fixture(params=FORMATS)
def storage(request, tmp_path):
    data = copy_of(request.param, tmp_path / "data")
    with existing_storage(load_settings(data=data)) as storage:
        yield storage


@pytest.fixture
def then(storage):
    return read_erasures(storage).records[-1].made + MINUTE


def test_its_settings_and_keys_hold(storage):
    settings = storage.settings
    assert (settings.currency, settings.training.factors) == ("EUR", 4)
    assert list(settings.placements["home"].arms) == ["control", "other"]
    keys = load_keys(storage)
    assert keys.working("secret") == ["made-up-secret"]
    assert keys.working("public") == ["made-up-public", "made-up-other_public"]


def test_its_lists_come_from_the_snapshot_the_store_the_catalog_and_the_erasures(storage, then):
    def ids(**query):
        return lists_of(storage, [query], then)[0]

    everything = ids(strategy="poprank", n=99)
    assert (len(everything), everything[:3]) == (16, ["mug-1", "mug-2", "mug-3"])
    assert not {"mug-0", "hat-5"} & set(everything)  # sold out, and deleted
    assert "mug-1" not in ids(strategy="poprank", exclude=["007"])
    assert CatalogDatabase(storage).find("bag-2")["price"] == 12
    assert ids(user_id="customer-5", placement="buy_again") == ["mug-5"]
    assert ids(user_id="customer-4", placement="buy_again") == []
    assert ids(visitor_id="cy", placement="recently_viewed") == ["hat-1"]
    assert all(lists_of(storage, [{"visitor_id": "cy", "strategy": s} for s in STRATEGIES], then))


@pytest.mark.parametrize("storage", FORMATS[2:], indirect=True)
def test_its_placements_rules_experiments_and_accounts_hold(storage, then):
    assert lists_of(storage, [{"placement": "hats"}], then) == [["hat-4", "hat-0"]]
    assert list(load_merchandising(storage).experiments["similar"].arms) == ["with", "without"]
    [account] = Accounts(storage.database).all()
    assert (account.role, PasswordHasher().verify(account.password_hash, PASSWORD)) == (
        "merchandiser",
        True,
    )


def test_its_archive_takes_the_waiting_events_and_trains(storage):
    archive = Archive(storage)

    def of(visitor):
        rows = archive.scan().filter(pl.col("visitor_id") == visitor).sort("position").collect()
        return rows.select("type", pl.coalesce("item_id", "value")).rows()

    assert [one.id for one in archive.manifest().imports] == [1, 2, 3]
    assert of("customer-0") == [("view", "mug-0"), ("purchase", "mug-0")]
    assert of("bo") == [("view", "mug-1"), ("purchase", "mug-1")]
    assert of(BROWSER) == [("purchase", "bag-1")]
    assert of("customer-3") == of("customer-4") == of("nobody") == of("cy") == []
    assert drain(storage) == 2
    assert of("cy") == [("view", "hat-1"), ("search", "Blue Hats")]
    undo_import(storage, 2)
    assert sorted(of("ada")) == [("purchase", "mug-1"), ("view", "mug-2")]
    assert train_and_publish(storage, silent)[1].counts["events"] == 189 - 5 - 6 + 7


def test_its_jobs_have_their_results_and_one_is_still_queued(storage):
    jobs = Jobs(storage)
    (queued, trained), (replayed,) = jobs.latest("training"), jobs.latest("replay")
    assert outcome_of(jobs, trained).result["snapshot"] == Snapshots(storage).current()
    (row,) = outcome_of(jobs, replayed).result["results"]
    assert 0 < len(pl.read_parquet(jobs.result(replayed, CASES))) <= row["cases"]
    assert row["strategy"] in jobs.result(replayed, REPORT).read_text()
    assert jobs.claim().id == queued.id
    assert not TrainingRequest.model_validate_json(queued.request).force


def test_its_earnings_add_up_with_the_waiting_lists(storage, then):
    credit(storage, then)
    found = earnings(storage, 2, then)
    home, for_you = (
        next(one for one in found.placements if one.placement == name)
        for name in ("home", "for_you")
    )
    assert (home.served, home.clicks, home.bought, home.revenue) == (1, 1, 1, 22)
    assert sum(arm.visitors for arm in home.test.arms) == 1
    assert for_you.served == 4
