"""A saved replay keeps no case of a person who has been erased."""

import io
import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from intently.app.jobs.job import CASES, REPORT, ReplayRequest, Upload
from intently.clock import now
from intently.core.erasures import Erasures
from intently.offline.person import erase
from intently.offline.replay import saved
from intently.offline.worker import purge, replay_job
from intently.settings import Settings
from intently.storage.database.jobs import Jobs
from tests.support.servers import api_server
from tests.support.shop import event
from tests.support.traces import traces

PEOPLE = ["ada-7", "bo-8", "cy-9"]
SPEC = '{"protocol": "given-n", "strategies": ["knn:view"], "n": [1], "draws": 1, "d_rec": ["buy"]}'


def run_replay(settings):
    """Of an uploaded log in which everyone buys an item of their own."""
    events = [
        event(person, type_, item, timestamp=1_700_000_000)
        for person in PEOPLE
        for type_, item in (("view", f"seen-by-{person}"), ("purchase", f"bought-by-{person}"))
    ]
    request = ReplayRequest(spec=SPEC, events=[Upload(file="0.csv", name="log.csv")])
    with closing(Jobs(settings)) as jobs:
        job_id = jobs.add("replay", request.model_dump_json())
        hold = jobs.claim()
        pl.DataFrame(events).write_csv(jobs.work(job_id) / "0.csv")
        jobs.results(job_id).mkdir()
        replay_job.run(settings, jobs, job_id, request.model_dump_json())
        jobs.end(job_id, "done")
        hold.release()
        jobs.sweep()
        return jobs.results(job_id)


def people_in(results):
    return sorted(pl.read_parquet(results / CASES)["visitor_id"])


@pytest.fixture
def settings(tmp_path):
    return Settings(data=tmp_path)


def test_nothing_that_is_served_or_kept_holds_them_once_the_erasure_is_answered(settings):
    address = f"/v1/replays/{run_replay(settings).name}"
    with api_server(settings.data) as api:
        figures = api.get(address).json()
        assert "bought-by-ada-7" in api.get(f"{address}/report").text
        api.delete("/v1/visitors/ada-7").raise_for_status()
        cases = pl.read_parquet(io.BytesIO(api.get(f"{address}/cases").content))
        assert sorted(cases["visitor_id"]) == PEOPLE[1:]
        assert "bought-by-bo-8" in api.get(f"{address}/report").text
        assert api.get(address).json() == figures
    assert traces(settings.data, "ada-7") == []


def test_an_erasure_while_the_report_is_written_is_not_missed(settings, monkeypatch):
    render = saved.render

    def render_and_erase(replay):
        monkeypatch.undo()
        erase(settings, "ada-7")
        return render(replay)

    monkeypatch.setattr(saved, "render", render_and_erase)
    assert people_in(run_replay(settings)) == PEOPLE[1:]
    assert traces(settings.data, "ada-7") == []


def test_the_worker_finishes_what_a_request_left_undone(settings):
    results, damaged = run_replay(settings), run_replay(settings)
    (damaged / CASES).write_text("ada-7")
    with closing(Erasures(settings)) as erasures:
        erasures.erase({"ada-7": now()})
        purge.run(settings)
        assert (people_in(results), damaged.exists()) == (PEOPLE[1:], False)
        erasures.erase(dict.fromkeys(PEOPLE, now()))
        purge.run(settings)
    assert not results.exists()
    assert [traces(settings.data, person) for person in PEOPLE] == [[]] * 3


def test_a_replay_of_the_first_release_loses_them_too(tmp_path):
    data = shutil.copytree(Path(__file__).parents[1] / "formats" / "format-1", tmp_path / "data")
    (cases,) = data.glob(f"jobs/results/*/{CASES}")
    before = set(people_in(cases.parent))
    erase(Settings(data=data), "customer-0")
    # That release had erased customer-4 and kept their cases.
    assert before - set(people_in(cases.parent)) == {"customer-0", "customer-4"}
    assert "</html>" in (cases.parent / REPORT).read_text()
