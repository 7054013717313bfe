import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.errors import UserError
from intently.offline.worker.replay_progress import WRITING, ReplayProgress
from intently.settings import Settings
from intently.storage.database.jobs import CUT_OFF, Jobs


def submit(jobs):
    hold = jobs.prepare()
    jobs.submit(hold, "replay", "{}")
    hold.release()
    return hold.job_id


def test_workers_at_once_take_each_job_once_and_oldest_first(jobs, tmp_path):
    ids = [submit(jobs) for _ in range(20)]

    def work(_):
        with closing(Jobs(Settings(data=tmp_path))) as own:
            taken = []
            while hold := own.claim():
                own.sweep()
                own.end(hold.job_id, "done")
                hold.release()
                taken.append(hold.job_id)
            return taken

    with ThreadPoolExecutor(3) as pool:
        shares = list(pool.map(work, range(3)))
    assert sorted(one for share in shares for one in share) == sorted(ids)
    assert all(share == sorted(share, key=ids.index) for share in shares)
    assert {jobs.status(one) for one in ids} == {"done"}


def test_a_sweep_takes_only_what_nobody_holds_or_waits_for(jobs):
    running, queued = submit(jobs), submit(jobs)
    holds = jobs.claim(), jobs.prepare()
    jobs.results(running).mkdir()
    jobs.sweep()
    assert jobs.status(running) == "running"
    assert all(hold.folder.exists() for hold in holds)
    for hold in holds:
        hold.release()
    jobs.sweep()
    assert (jobs.status(running), jobs.get(running).error) == ("failed", CUT_OFF)
    assert list(jobs.work(queued).parent.iterdir()) == [jobs.work(queued)]
    assert not jobs.results(running).exists()


def test_progress_never_goes_back_and_a_job_ends_once(jobs):
    job_id = submit(jobs)
    hold = jobs.claim()
    jobs.advance(job_id, "Asking", 0.5)
    jobs.advance(job_id, "BPR", 0.2)
    jobs.end(job_id, "cancelled")
    jobs.end(job_id, "done")
    hold.release()
    job = jobs.get(job_id)
    assert (job.status, job.stage, job.progress) == ("cancelled", "BPR", 0.5)


def test_progress_rises_through_every_file_and_subsample():
    spec = ReplaySpec(protocol="session", density=[3, 5], subsamples=2)
    stages = ["Reading a", "Reading b", *["BPR", "Asking (3-3)"] * 2, *["BPR", "Asking (5-5)"] * 2]
    progress = ReplayProgress(spec, ["a", "b"])
    shares = [progress.at(stage, done, 2) for stage in stages for done in (1, 2)]
    assert shares == sorted(set(shares))
    assert shares[-1] == pytest.approx(WRITING)


def test_a_queue_from_a_later_release_is_refused(jobs, tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.db")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="format 2"):
        Jobs(Settings(data=tmp_path))
