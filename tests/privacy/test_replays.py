"""A saved replay keeps no case of a person who has been erased."""

import io
import shutil
from pathlib import Path

import polars as pl

from intently.app.jobs.job import CASES, REPORT, ReplayRequest, Upload
from intently.clock import now
from intently.offline.person import erase
from intently.offline.replay import saved
from intently.offline.worker import replay_job
from intently.offline.worker.expiry import expire
from intently.storage.database import erasures
from intently.storage.database.jobs import Jobs
from tests.support.command import intently
from tests.support.servers import api_server
from tests.support.shop import event
from tests.support.storage import storage_at
from tests.support.traces import all_traces

PEOPLE = ["ada-7", "bo-8", "cy-9"]
SPEC = '{"protocol": "given-n", "strategies": ["knn:view"], "n": [1], "draws": 1, "d_rec": ["buy"]}'


def run_replay(storage):
    """Of an uploaded log in which everyone buys an item of their own."""
    events = [
        event(person, type_, item, timestamp=1_700_000_000)
        for person in PEOPLE
        for type_, item in (("view", f"seen-by-{person}"), ("purchase", f"bought-by-{person}"))
    ]
    request = ReplayRequest(spec=SPEC, events=[Upload(file="0.csv", name="log.csv")])
    jobs = Jobs(storage)
    with storage.scratch() as uploads:
        pl.DataFrame(events).write_csv(uploads / "0.csv")
        jobs.add("replay", request.model_dump_json(), uploads)
    replay_job.run(jobs, job := jobs.claim())
    jobs.release(job)
    jobs.delete_unneeded()
    return job.id


def result(storage, job_id, name):
    return Jobs(storage).result(Jobs(storage).get(job_id), name)


def people_in(storage, job_id):
    return sorted(pl.read_parquet(result(storage, job_id, CASES))["visitor_id"])


def test_nothing_that_is_served_or_kept_holds_them_once_the_erasure_is_answered(
    storage, storage_env
):
    address = f"/v1/replays/{run_replay(storage)}"
    with api_server(storage.settings.data, env=storage_env) as api:
        figures = api.get(address).json()
        assert "bought-by-ada-7" in api.get(f"{address}/report").text
        api.delete("/v1/visitors/ada-7").raise_for_status()
        cases = pl.read_parquet(io.BytesIO(api.get(f"{address}/cases").content))
        assert sorted(cases["visitor_id"]) == PEOPLE[1:]
        assert "bought-by-bo-8" in api.get(f"{address}/report").text
        assert api.get(address).json() == figures
    assert all_traces(storage, "ada-7") == []


def test_an_erasure_while_the_report_is_written_is_not_missed(storage, monkeypatch):
    render = saved.render

    def render_and_erase(replay):
        monkeypatch.undo()
        erase(storage, "ada-7")
        return render(replay)

    monkeypatch.setattr(saved, "render", render_and_erase)
    assert people_in(storage, run_replay(storage)) == PEOPLE[1:]
    assert all_traces(storage, "ada-7") == []


def test_the_worker_finishes_what_a_request_left_undone(storage, tmp_path):
    jobs, whole, damaged = Jobs(storage), run_replay(storage), run_replay(storage)
    (tmp_path / CASES).write_text("ada-7")
    storage.objects.put(f"{jobs.get(damaged).results}/{CASES}", tmp_path / CASES)
    erasures.erase(storage, {"ada-7": now()})
    expire(storage, now())
    assert (people_in(storage, whole), jobs.get(damaged)) == (PEOPLE[1:], None)
    erasures.erase(storage, dict.fromkeys(PEOPLE, now()))
    expire(storage, now())
    assert jobs.get(whole) is None
    assert [all_traces(storage, person) for person in PEOPLE] == [[]] * 3


def test_a_replay_of_the_first_release_loses_them_too(tmp_path):
    data = shutil.copytree(Path(__file__).parents[1] / "formats" / "format-1", tmp_path / "data")
    (cases,) = data.glob(f"jobs/results/*/{CASES}")
    job_id, before = cases.parent.name, set(pl.read_parquet(cases)["visitor_id"])
    intently("import", "--list", "--data", data)  # any command upgrades the folder
    with storage_at(data) as storage:
        erase(storage, "customer-0")
        # That release had erased customer-4 and kept their cases.
        assert before - set(people_in(storage, job_id)) == {"customer-0", "customer-4"}
        assert "</html>" in result(storage, job_id, REPORT).read_text()
