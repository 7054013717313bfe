"""One cluster and one session serve all these tests. The command's test ends the session."""

import sys

import narwhals as nw
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from intently.cli.main import app
from intently.core.catalog.item import Item
from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.core.fields import DAY, MINUTE, SECOND
from intently.offline.archive.archive import Archive
from intently.offline.frames import collect
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.train.models import train_models
from intently.offline.train.publish import train_and_publish
from intently.offline.train.ranker.examples import choose_goal, stretches
from intently.offline.train.spark.archive import SparkArchive
from intently.offline.train.spark.connection import connected
from intently.settings import Settings, Training
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.snapshot_format import parts_of, read
from intently.storage.snapshots import Snapshots
from tests.support.command import intently
from tests.support.servers import free_port
from tests.support.shop import START, event, table
from tests.support.spark import spark_cluster


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    with spark_cluster(tmp_path_factory.mktemp("spark")) as url:
        yield url


@pytest.fixture(scope="module")
def spark(master):
    with connected(master) as session:
        yield session


def add(settings, live, hearsay=()):
    with Archive(settings.path("archive")).writing() as change:
        change.add_live(change.positioned(live))
        if hearsay:
            change.add_hearsay(change.positioned(table(hearsay)))


def both_scans(spark, settings):
    archive = Archive(settings.path("archive"))
    return SparkArchive(spark, archive, settings).scan(), nw.from_native(archive.scan())


def test_the_cluster_reads_erased_people_and_reported_orders_as_the_archive_does(spark, tmp_path):
    settings = Settings(data=tmp_path / "a shop's [data] {100%}*")
    confirmed = event("buyer", "purchase", "x", order_id="1")
    events = [
        confirmed,
        event("browser", "view", "x"),
        event("browser", "view", "y", user_id="erased"),
        event("erased", "view", "later", timestamp=START + DAY),
    ]
    reported = [event(who, "purchase", "y", order_id=who) for who in ("page", "erased")]
    add(settings, table(events), [confirmed | {"visitor_id": "forger"}, *reported])
    erasures = Erasures(settings)
    erasures.erase({"erased": START + MINUTE})
    erasures.close()
    remote, local = (collect(scan).sort("position") for scan in both_scans(spark, settings))
    assert_frame_equal(remote, local)
    assert remote.select("visitor_id", "item_id").rows() == [
        ("buyer", "x"),
        ("erased", "later"),
        ("page", "y"),
    ]


def test_the_ranker_gets_the_same_lessons(spark, simulated, tmp_path):
    settings, catalog = Settings(data=tmp_path), CatalogDatabase()
    add(settings, simulated[0].head(3000))
    remote, local = both_scans(spark, settings)
    goal, cuts = choose_goal(remote)
    assert (goal, cuts) == choose_goal(local)
    past = train_models(local.filter(nw.col("timestamp") < cuts[0]), catalog, Training(factors=4))
    found, expected = (
        next(stretches(events, catalog, goal, cuts, lambda _: past[0], 0))
        for events in (remote, local)
    )
    assert len(found) > 20
    for one, other in zip(found, expected, strict=True):
        assert np.array_equal(one.features, other.features)
        assert np.array_equal(one.wanted, other.wanted)


def test_a_file_that_the_workers_cannot_read_is_named(spark, master, tmp_path, monkeypatch):
    settings = Settings(data=tmp_path)
    add(settings, table([event("a", "view", "x")]))
    [file] = settings.path("archive").glob("*.parquet")
    file.write_bytes(b"no Parquet")
    with monkeypatch.context() as patch:
        patch.setattr(type(spark), "stop", lambda _: None)
        with pytest.raises(UserError, match=file.name) as refusal, connected(master) as session:
            train_and_publish(settings, silent, spark=session)
    assert "\n" not in str(refusal.value)


def odd_shop(settings, simulated, folder):
    """Too few visits for a ranker, which would repeat every aggregation several times."""
    events, items = simulated
    events = events.filter(
        pl.col("session_id").is_in(events["session_id"].unique(maintain_order=True)[:250].implode())
    )
    first, second, third = (item.item_id for item in items[:3])
    end = events["timestamp"].max()
    odd = [
        event("phone", "search", " Blue\u00a0ΦΩΣ\u2003 mug"),
        event("phone", "context", "Gift for"),
        event("phone", "view", "SKU"),
        event("phone", "purchase", "variant", user_id="customer", order_id="o1"),
        event("phone", "purchase", "unlisted", user_id="customer", order_id="o1"),
        event("phone", "view", second, timestamp=(end + 40 * MINUTE) / SECOND),
        *(event("bot", "view", item) for item in (first, second, third) * 700),
    ]
    events.write_parquet(folder / "events.parquet")
    import_files(settings, [folder / "events.parquet"], None, silent)
    add(settings, table(odd), [event("page", "purchase", second, order_id="o2")])
    catalog = CatalogDatabase(settings.path("catalog.db"))
    catalog.put([*items, Item(item_id="variant", group_id=first, aliases=["SKU"])])
    catalog.close()


def test_the_command_trains_the_same_snapshot_on_two_workers(spark, master, simulated, tmp_path):
    settings = Settings(data=tmp_path / "data")
    odd_shop(settings, simulated, tmp_path)
    local_id, local = train_and_publish(settings, silent)
    context = spark.sparkContext._jsc.sc()
    assert len(context.statusTracker().getExecutorInfos()) == 3  # with the driver
    scheduler = context.dagScheduler()
    jobs = scheduler.numTotalJobs()

    done = CliRunner().invoke(app, ["train", "--spark", master, "--data", str(settings.data)])
    assert done.exit_code == 0, done.exception
    assert scheduler.numTotalJobs() > jobs + 30
    snapshots = Snapshots(settings.path("snapshots"))
    assert snapshots.current() != local_id
    remote = snapshots.manifest(snapshots.current())
    assert (remote.counts, remote.checks, remote.notes) == (local.counts, local.checks, [])
    found, expected = (
        dict(parts_of(read(settings.path("snapshots") / one).models))
        for one in (snapshots.current(), local_id)
    )
    assert found.keys() == expected.keys() >= {"screened.peers.names"}
    for place, part in expected.items():
        if np.asarray(part).dtype.kind == "f":  # sums in another order
            np.testing.assert_allclose(found[place], part, 1e-5, err_msg=place, strict=True)
        else:
            np.testing.assert_array_equal(found[place], part, place, strict=True)


@pytest.mark.usefixtures("master")
@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("spark://127.0.0.1:{}", "No Spark master"),
        ("spark://:x", "HOST:PORT"),
        ("127.0.0.1:{}", "HOST:PORT"),
    ],
)
def test_a_wrong_address_is_refused(url, said):
    with pytest.raises(UserError, match=said), connected(url.format(free_port())):
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(UserError, match=r"\.\[spark\]"), connected("local"):
        pass


@pytest.mark.usefixtures("master")
def test_a_missing_java_is_named(tmp_path):
    flags = ["--spark", "local", "--data", tmp_path]
    assert "Java 17" in intently("train", *flags, env={"JAVA_HOME": str(tmp_path)}, status=2).stderr
