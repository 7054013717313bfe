"""A log that is too large for the memory is cut to its latest events."""

import polars as pl
import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.snapshot.models import TIME
from intently.offline.archive.archive import Archive
from intently.offline.progress import silent
from intently.offline.replay.run import replay
from intently.offline.train import memory
from intently.offline.train.memory import GB, free_memory
from intently.offline.train.publish import train_and_publish
from intently.storage.database.snapshots import list_snapshots
from intently.storage.snapshots import Snapshots
from tests.support.storage import storage_at

MACHINE = {"proc/meminfo": "MemTotal: 9000 kB\nMemAvailable: 4000 kB\n", "proc/self/cgroup": "0::/"}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_ROOT", tmp_path / "machine")

    def write(files):
        for name, text in files.items():
            (path := memory._ROOT / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 4096_000),
        ({"sys/fs/cgroup/memory.max": "900\n", "sys/fs/cgroup/memory.stat": "anon 200\n"}, 700),
        (
            {
                "proc/self/cgroup": "0::/system.slice/shop.service\n",
                "sys/fs/cgroup/system.slice/shop.service/memory.max": "max\n",
                "sys/fs/cgroup/system.slice/memory.max": "800\n",
                "sys/fs/cgroup/system.slice/memory.stat": "anon_thp 5\nanon 300\nfile 400\n",
            },
            500,
        ),
        (
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/docker/a1\n4:memory:/docker/a1\n0::/\n",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": "600\n",
                "sys/fs/cgroup/memory/memory.stat": "cache 400\ntotal_rss 100\n",
            },
            500,
        ),
    ],
    ids=["no limit", "container", "service", "container with cgroups 1"],
)
def test_free_memory_is_the_least_that_the_machine_and_each_cgroup_leave(machine, files, expected):
    assert free_memory() == float("inf")
    machine(MACHINE | files)
    assert free_memory() == expected


def test_a_shop_that_outgrows_its_memory_trains_on_its_latest_events(
    simulated, tmp_path, machine, monkeypatch
):
    def trained(free):
        machine(MACHINE | {"proc/meminfo": f"MemAvailable: {int(free / 0.9 / 1024)} kB"})
        snapshot_id, summary = train_and_publish(storage, silent)
        assert Snapshots(storage).current() == snapshot_id
        assert list_snapshots(storage).current.events == len(events)  # which the schedule reads
        notes = [note for note in summary.notes if "memory" in note]
        return Snapshots(storage).load(snapshot_id).models, summary.counts["events"], notes

    monkeypatch.setattr(memory, "LEAST_EVENTS", 300)
    storage, events = storage_at(tmp_path / "data"), simulated[0].head(4000)
    with Archive(storage).writing() as change:
        change.add_live(change.positioned(events))
    assert trained(2 * GB)[1:] == (4000, [])

    # Under half of the events, which is no reason to refuse the snapshot here.
    models, count, [note] = trained(GB + 1_200_000)
    assert 500 < count < 2000
    assert f"latest {count:,} of 4,000 events" in note
    latest = events.sort("timestamp").tail(count)
    assert set(models.histories.events.select(TIME)[0]) == set(latest["timestamp"])
    visitors, items = latest.select(pl.col("visitor_id", "item_id").n_unique()).row(0)
    expected = count * memory._AN_EVENT["training"] + visitors * memory._A_VISITOR
    expected += items * memory._AN_ITEM
    assert 1_000_000 < expected < 1_220_000

    assert 300 <= trained(0)[1] < 320


def test_so_does_a_replay(simulated, tmp_path, machine, monkeypatch):
    monkeypatch.setattr(memory, "LEAST_EVENTS", 300)
    machine(MACHINE | {"proc/meminfo": f"MemAvailable: {int((GB + 2_500_000) / 0.9 / 1024)} kB"})
    storage, events = storage_at(tmp_path / "data"), simulated[0].head(4000)
    with Archive(storage).writing() as change:
        change.add_live(change.positioned(events))
    found = replay(ReplaySpec(strategies=["poprank"]), storage.settings, storage=storage).result
    assert 500 < found.data.events < 3000
    assert f"this replay used only the latest {found.data.events:,} of 4,000" in found.notes[0]
