"""Jobs and periodic tasks, shared by two workers."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from intently.offline.worker import tasks
from intently.storage.database import leases
from intently.storage.database.jobs import CUT_OFF, MOST_ATTEMPTS, Jobs, Tasks
from tests.support.servers import api_server, wait_for


def finish(jobs, job, text="result"):
    with jobs.storage.scratch() as folder:
        (folder / "result").write_text(text)
        return jobs.finish(job, folder)


def submit(jobs, text="upload"):
    with jobs.storage.scratch() as folder:
        (folder / "upload").write_text(text)
        return jobs.add("replay", "{}", folder)


def test_workers_at_once_take_each_job_once_and_oldest_first(jobs, other):
    ids = [jobs.add("replay", "{}") for _ in range(20)]

    def work(own):
        taken = []
        while job := own.claim():
            own.sweep()
            assert finish(own, job)
            own.release(job)
            taken.append(job.id)
        return taken

    with ThreadPoolExecutor(2) as pool:
        shares = list(pool.map(work, [jobs, Jobs(other)]))
    assert sorted(one for share in shares for one in share) == sorted(ids)
    assert all(share == sorted(share, key=ids.index) for share in shares)
    assert {(job.status, job.attempt) for job in jobs.latest("replay")} == {("done", 1)}


def test_a_sweep_queues_again_what_nobody_holds_but_not_for_ever(jobs, other):
    cut_off, queued = submit(jobs), submit(jobs)
    for _ in range(MOST_ATTEMPTS):
        job = jobs.claim()
        Jobs(other).sweep()
        Jobs(other).delete_unneeded()
        assert (job.id, jobs.get(cut_off).status) == (cut_off, "running")
        assert jobs.upload(job, "upload").exists()
        jobs.release(job)
        Jobs(other).sweep()
    assert (jobs.get(cut_off).status, jobs.get(cut_off).error) == ("failed", CUT_OFF)
    jobs.delete_unneeded()
    assert other.objects.keys("jobs") == [f"jobs/work/{queued}/upload"]


def test_an_attempt_whose_lease_has_lapsed_cannot_change_the_job(jobs, other, monkeypatch):
    theirs, job_id = Jobs(other), submit(jobs)
    stale = jobs.claim()
    jobs.storage.leases._closed.set()  # its heartbeat stops, as in a paused process
    with monkeypatch.context() as patch:
        patch.setattr(leases, "BEAT_SECONDS", 0.05)
        patch.setattr(leases, "MISSED_BEATS", 3)
        fresh = wait_for(lambda: other.leases.reap() or theirs.sweep() or theirs.claim())

    jobs.advance(stale, "Asking", 0.9)
    jobs.fail(stale, "too late")
    assert not finish(jobs, stale, "stale")
    assert (jobs.get(job_id).status, jobs.get(job_id).progress) == ("running", 0)
    assert finish(theirs, fresh, "fresh")
    assert not finish(jobs, stale, "stale")
    theirs.release(fresh)
    theirs.delete_unneeded()
    assert other.objects.keys("jobs") == [f"{jobs.get(job_id).results}/result"]
    assert jobs.result(jobs.get(job_id), "result").read_text() == "fresh"


def test_uploads_and_results_reach_another_process(jobs, other):
    theirs, job_id = Jobs(other), submit(jobs, "the log")
    job = theirs.claim()
    assert finish(theirs, job, theirs.upload(job, "upload").read_text().upper())
    assert jobs.result(jobs.get(job_id), "result").read_text() == "THE LOG"


def test_progress_never_goes_back_and_a_job_ends_once(jobs):
    job_id = submit(jobs)
    claimed = jobs.claim()
    jobs.advance(claimed, "Asking", 0.5)
    jobs.advance(claimed, "BPR", 0.2)
    jobs.cancel(job_id)
    assert not finish(jobs, claimed)
    job = jobs.get(job_id)
    assert (job.status, job.stage, job.progress) == ("cancelled", "BPR", 0.5)


@pytest.mark.parametrize("name", tasks.TASKS)
def test_a_periodic_task_runs_in_one_worker_at_a_time(storage, other, monkeypatch, name):
    ran, may_end = [], threading.Event()

    def task(where, _):
        ran.append(where)
        if where is storage:
            may_end.wait(60)

    monkeypatch.setitem(tasks.TASKS, name, task)
    with ThreadPoolExecutor() as pool:
        pool.submit(tasks.run_task, storage, name)
        wait_for(lambda: ran)
        tasks.run_task(other, name)
        assert not Tasks.read(other.database).done_at
        may_end.set()
    assert ran == [storage]
    tasks.run_task(other, name)
    assert ran == [storage, other]
    assert list(Tasks.read(storage.database).done_at) == [name]


@pytest.mark.parametrize("storage_env", ["cluster"], indirect=True)
def test_an_api_notices_a_dead_workers_job_with_no_other_worker(jobs, storage_env):
    job_id = submit(jobs)
    jobs.claim()
    with api_server(jobs.storage.settings.data, env=storage_env):
        assert jobs.get(job_id).status == "running"
        jobs.storage.leases._closed.set()
        wait_for(lambda: jobs.get(job_id).status == "queued")
