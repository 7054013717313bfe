"""A system's clock that jumps a year, and back."""

import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from intently.clock import now
from intently.core.fields import DAY, MINUTE, SECOND, to_micros
from intently.offline.archive.archive import Archive
from intently.offline.progress import silent
from intently.offline.train.log import log_end
from intently.offline.train.publish import train_and_publish
from intently.offline.worker.schedule import train_if_due
from intently.offline.worker.tasks import run_task
from intently.storage.database.jobs import Tasks
from intently.storage.database.trusted_clock import trusted_time
from intently.storage.snapshots import Snapshots
from tests.support.needs import missing
from tests.support.servers import api_server, wait_for
from tests.support.shop import START, event
from tests.support.storage import storage_at

YEAR, HOUR = 365 * DAY, 60 * MINUTE


@pytest.fixture
def shift(monkeypatch):
    """Sets the system's clock so far from the true time."""

    def shift(by):
        shifted = SimpleNamespace(time_ns=lambda: time.time_ns() + by * 1000)
        monkeypatch.setattr("intently.clock.time", shifted)

    return shift


@pytest.mark.parametrize(
    ("shifts", "trusted"),
    [
        ([2 * DAY, 4 * DAY], [2 * DAY, 4 * DAY]),
        ([YEAR, YEAR, YEAR + HOUR, HOUR], [0, 0, HOUR, HOUR]),
        ([YEAR, 0, YEAR + 2 * DAY], [0, 0, 0]),
        ([-YEAR, HOUR], [-YEAR, HOUR]),
        ([YEAR, YEAR + DAY, DAY], [0, YEAR + DAY, DAY]),
        ([7 * DAY, 14 * DAY, 21 * DAY], [0, 7 * DAY, 14 * DAY]),
    ],
    ids=["weekend", "ahead and back", "twice", "behind and back", "lasting", "run once a week"],
)
def test_a_long_step_is_believed_only_once_it_has_lasted(tmp_path, shift, shifts, trusted):
    with storage_at(tmp_path) as storage:
        start, found = trusted_time(storage.database), []
        for by in shifts:
            shift(by)
            found.append(trusted_time(storage.database) - start)
    assert found == pytest.approx(trusted, abs=10 * MINUTE)


def test_a_jump_deletes_nothing_and_what_it_dated_still_expires(storage, jobs, first, shift):
    storage.settings.retention_days = (now() - 1_700_000_000 * SECOND) // DAY + 100
    events, snapshots = Archive(storage).manifest().events, Snapshots(storage)
    ids, before = [first, train_and_publish(storage, silent)[0]], jobs.add("replay", "{}")
    shift(YEAR)
    during = jobs.add("replay", "{}")
    for by in (YEAR, YEAR + HOUR, YEAR + 2 * HOUR):
        shift(by)
        ids.append(train_and_publish(storage, silent)[0])
        run_task(storage, "purge")
    shift(3 * HOUR)
    run_task(storage, "purge")
    assert Archive(storage).manifest().events == events
    assert [job.id for job in jobs.latest("replay")] == [during, before]
    assert (snapshots.ids(), snapshots.current()) == (ids, ids[-1])

    for day in range(2, 32, 2):
        shift(day * DAY)
        run_task(storage, "purge")
    assert (jobs.latest("replay"), snapshots.ids()) == ([], ids[-1:])


def test_scheduled_training_goes_on_during_a_jump_and_after_it(storage, jobs, first, shift):
    def trains(by):
        shift(by)
        if queued := train_if_due(storage, trusted_time(storage.database)):
            jobs.cancel(queued)
            assert train_and_publish(storage, silent)[0] == Snapshots(storage).ids()[-1]
        return bool(queued)

    storage.settings.train_hours = 2
    for start in (YEAR, 6 * HOUR):
        trains(start)
        found = [trains(start + int(hours * HOUR)) for hours in (1, 2.5, 3, 5)]
        assert found == [False, True, False, True]


@pytest.mark.parametrize(("sessions", "ahead"), [(3, 1), (18, 1), (40, 10), (5000, 400)])
def test_sessions_of_a_clock_that_is_ahead_do_not_age_the_log(shift, sessions, ahead):
    real = now() - np.arange(sessions)[::-1] * (DAY // 10)
    ends = np.append(real, now() + YEAR + np.arange(ahead) * MINUTE)
    assert log_end(ends) == real[-1]
    shift(YEAR + HOUR)
    assert log_end(ends) == real[-1]
    assert log_end(lone := np.array([START])) == lone[0]


def test_a_real_server_and_worker_come_through_a_jump(tmp_path):
    found = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    offset, data = tmp_path / "offset", tmp_path / "data"
    offset.write_text("+0")
    # libfaketime 0.9.10 breaks `time.sleep` when it leaves the monotonic clock alone.
    sleep = "import select, time; time.sleep = lambda seconds: select.select([], [], [], seconds)"
    (tmp_path / "sitecustomize.py").write_text(sleep)
    env = {
        "PYTHONPATH": str(tmp_path),
        "LD_PRELOAD": str(found or missing("libfaketime is not installed")),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "INTENTLY_DRAIN_SECONDS": "1",
        "INTENTLY_RETENTION_DAYS": "30",
        "INTENTLY_TRAIN_HOURS": "1",
    }

    def set_clock(by):
        offset.with_suffix(".new").write_text(f"+{by // SECOND}")
        offset.with_suffix(".new").replace(offset)
        for _ in range(2):  # the second round of tasks began after the step
            last = Tasks.read(storage.database).done_at.get("purge", 0)
            wait_for(
                lambda last=last: (
                    (done := Tasks.read(storage.database).done_at.get("purge", 0)) != last
                    and abs(done - now() - by) < 10 * MINUTE
                )
            )

    def next_snapshot():
        ids.append(wait_for(lambda: (served := api.ask()["snapshot"]) not in ids and served))
        assert api.ids(placement="trending")[0] == "hit"

    ids = []
    with storage_at(data) as storage, api_server(data, env=env, worker=True) as api:
        api.track(*(event(who, "view", item) for who in "abcde" for item in ("hit", who)))
        next_snapshot()
        set_clock(YEAR)
        api.track(event("z", "view", "obscure"))
        set_clock(YEAR + 2 * HOUR)
        next_snapshot()
        assert to_micros(Snapshots(storage).manifest(ids[-1]).created) > now() + YEAR
        set_clock(2 * HOUR)
        set_clock(4 * HOUR)
        next_snapshot()
        wait_for(
            lambda: all(job["ended_at"] for job in api.get("/v1/trainings").json()["trainings"])
        )
        stored, kept = Snapshots(storage).ids(), api.get("/v1/snapshots").json()
        assert [one for one in stored if one in ids] == ids
        assert (kept["held"], kept["snapshots"][0]["current"]) == (False, True)
        assert len(api.get("/v1/trainings").json()["trainings"]) == len(stored)
        assert Archive(storage).manifest().events == 11
