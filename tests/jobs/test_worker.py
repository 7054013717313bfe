"""Replays as jobs, with real servers, workers and signals."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.replay.run import replay
from intently.offline.simulate.shop import write_shop
from intently.settings import Settings
from tests.support.command import COMMAND
from tests.support.needs import missing
from tests.support.servers import api_server, running, wait_for

QUICK = {"strategies": ["poprank"], "max_cases": 50}
# Far longer than a test waits.
ENDLESS = {"protocol": "given-n", "n": [1, 2, 3], "draws": 100, "over_http": True}


def processes():
    """Each living process's parent and niceness."""
    if not Path("/proc/self/stat").exists():
        missing("there is no /proc to list processes from")
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended since
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            if fields[0] != b"Z":
                found[int(folder.name)] = int(fields[1]), int(fields[16])
    return found


def child_of(pid):
    (child,) = wait_for(lambda: [one for one, (parent, _) in processes().items() if parent == pid])
    return child


def gone(*pids):
    return wait_for(lambda: not set(pids) & set(processes()), seconds=30)


def start(api, **sent):
    return api.post("/v1/replays", **sent).raise_for_status().headers["location"]


def when(api, job, **wanted):
    def reached():
        state = api.get(job).json()
        if wanted.items() <= state.items():
            return state
        assert not state["ended_at"], state
        return None

    return wait_for(reached)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("shop"), events=8000, visitors=300, items=60)


@pytest.fixture(scope="module")
def data(tmp_path_factory, shop):
    data = tmp_path_factory.mktemp("data")
    import_files(Settings(data=data), [shop.events], shop.catalog, silent)
    return data


@pytest.fixture(scope="module")
def api(data):
    with api_server(data, worker=True) as api:
        yield api


def test_an_uploaded_log_gives_the_commands_result_and_changes_nothing_live(api, data, shop):
    def live():
        files = [one for one in data.rglob("*") if one.is_file() and one.suffix != ".db-shm"]
        return {one: one.read_bytes() for one in files if "jobs" not in str(one.relative_to(data))}

    before = live()
    files = {"events": shop.events.read_bytes(), "catalog": shop.catalog.read_bytes()}
    job = start(api, data={"spec": json.dumps(QUICK)}, files=files)
    expected = replay(ReplaySpec(**QUICK), Settings(data=data), [shop.events], shop.catalog)
    state = when(api, job, status="done")
    assert (state["progress"], state["error"]) == (1, None)
    assert state["result"] == json.loads(expected.result.model_dump_json())
    assert pl.read_parquet(io.BytesIO(api.get(f"{job}/cases").content)).equals(expected.cases)
    report = api.get(f"{job}/report")
    assert "poprank" in report.text
    assert report.headers["content-type"] == "text/html; charset=utf-8"
    assert report.headers["content-security-policy"].startswith("default-src 'none'")
    assert api.delete(job).status_code == 409
    wait_for(lambda: not list((data / "jobs/work").iterdir()))
    assert live() == before


def test_a_mistake_in_a_file_is_told_by_the_senders_name_for_it(api):
    log = b"timestamp,visitor_id,type,item_id\n1700000000,a,stare,mug\n"
    job = start(api, files={"events": ("exports/März.csv", log)})
    assert when(api, job, status="failed")["error"].startswith("März.csv: none of its event types")


def test_cancelling_ends_a_low_priority_job_and_the_server_that_it_started(api, data):
    job = start(api, json=ENDLESS)
    assert 0 < when(api, job, stage="Asking")["progress"] < 1
    worker = child_of(api.process.pid)
    process = child_of(worker)
    server = child_of(process)
    assert processes()[process][1] > processes()[worker][1]
    assert api.delete(job).json()["status"] == "cancelled"
    assert gone(process, server)
    wait_for(lambda: not list((data / "jobs/work").iterdir()))
    assert api.get(job).json()["status"] == "cancelled"


@pytest.mark.parametrize("victim", ["process", "worker"])
def test_a_killed_job_or_worker_is_told_and_the_next_job_runs(api, victim):
    job, following = start(api, json=ENDLESS), start(api, json=ENDLESS)
    when(api, job, status="running")
    worker = child_of(api.process.pid)
    process = child_of(worker)
    os.kill(process if victim == "process" else worker, signal.SIGKILL)
    error = when(api, job, status="failed")["error"]
    assert f"cut off: its {victim}" in error
    assert gone(process)
    when(api, following, status="running")
    api.delete(following).raise_for_status()


def test_nothing_outlives_a_killed_server_and_jobs_survive_it(tmp_path, shop):
    import_files(Settings(data=tmp_path), [shop.events], shop.catalog, silent)
    with api_server(tmp_path, worker=True) as api:
        done, cut_off, queued = (start(api, json=spec) for spec in (QUICK, ENDLESS, ENDLESS))
        result = when(api, done, status="done")
        when(api, cut_off, status="running")
        worker = child_of(api.process.pid)
        process = child_of(worker)
        api.process.kill()
        assert gone(worker, process)
    with api_server(tmp_path) as api:
        assert api.get(done).json() == result
        assert "cut off" in api.get(cut_off).json()["error"]
        assert api.get(queued).json()["status"] == "queued"
        with running([*COMMAND, "worker", "--data", tmp_path]) as worker:
            when(api, queued, status="running")
        assert worker.returncode == 0
        assert "cut off" in api.get(queued).json()["error"]


def test_an_idle_worker_loads_no_numeric_library():
    code = "import sys, intently.cli.main, intently.offline.worker.__main__; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "numpy", "polars"} & set(loaded)
