"""A shop's life through the command and the API, on PostgreSQL, S3 and Redis."""

import shutil

import pytest

from tests.support.command import intently
from tests.support.servers import api_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import write_files


@pytest.mark.parametrize("storage_env", ["cluster"], indirect=True)  # other tests use a folder
def test_a_shop_trains_serves_replays_and_erases(tmp_path, storage_env):
    events, catalog = write_files(tmp_path)
    intently("train", events, "--catalog", catalog, "--data", tmp_path / "data", env=storage_env)
    if storage_env:  # it held only a cache
        shutil.rmtree(tmp_path / "data")
    env = storage_env | {"INTENTLY_DRAIN_SECONDS": "1", "INTENTLY_TRAIN_HOURS": "0"}
    with api_server(tmp_path / "data", env=env, worker=True) as api:

        def finished(started):
            job = started.raise_for_status().headers["location"]
            found = wait_for(lambda: (got := api.get(job).json())["ended_at"] and got)
            assert found["status"] == "done", found["error"]
            return job

        first = api.ask()["snapshot"]
        api.track(event("ann", "view", "mug-1"))
        finished(api.post("/v1/trainings"))
        wait_for(lambda: api.ask()["snapshot"] != first)
        spec = '{"protocol": "session", "strategies": ["poprank"], "reveal": ["v2p2"], "k": 3}'
        files = {"spec": (None, spec), "events": ("log.csv", events.read_bytes())}
        assert "poprank" in api.get(f"{finished(api.post('/v1/replays', files=files))}/report").text
        assert len(api.get("/v1/visitors/ann").json()["events"]) == 1
        api.delete("/v1/visitors/ann").raise_for_status()
        assert api.get("/v1/visitors/ann").json()["events"] == []
        wait_for(lambda: 'chore="purge"' in api.get("/metrics").text)
