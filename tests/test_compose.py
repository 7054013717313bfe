"""The compose file, as Compose itself reads it. No Docker engine is needed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from intently.settings import load_settings
from tests.support.needs import missing

FILE = Path(__file__).parents[1] / "docker-compose.yml"


def compose():
    """Compose 2 or later, as Docker's plugin or on its own."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            done = subprocess.run([*command, "config", "--help"], capture_output=True, text=True)
            if "--format" in done.stdout:
                return command
    return missing("Docker Compose 2 or later is not on the path")


@pytest.fixture(scope="module")
def resolve():
    command = compose()

    def resolve(**variables):
        done = subprocess.run(
            [*command, "--file", FILE, "--env-file", os.devnull, "config", "--format", "json"],
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["services"]

    return resolve


@pytest.fixture(scope="module")
def services(resolve):
    return resolve()


def test_only_the_api_is_published_and_only_on_loopback(services):
    published = [
        (name, port.get("host_ip"), port["published"], port["target"])
        for name, service in services.items()
        for port in service.get("ports", [])
    ]
    assert published == [("api", "127.0.0.1", "8000", 8000)]


def test_redis_syncs_every_write_and_evicts_nothing(services):
    _, *words = services["redis"]["command"]
    flags = dict(zip(words[::2], words[1::2], strict=True))
    assert flags["--appendonly"] == "yes"
    assert flags["--appendfsync"] == "always"
    assert flags["--maxmemory-policy"] == "noeviction"


@pytest.mark.parametrize("name", ["api", "redis"])
def test_state_is_kept_in_a_named_volume(services, name):
    (volume,) = services[name]["volumes"]
    assert (volume["type"], volume["target"]) == ("volume", "/data")
    assert volume["source"]


def test_the_worker_is_a_service_of_its_own_on_the_apis_data_and_settings(services):
    api, worker = services["api"], services["worker"]
    assert (worker["command"], api["command"][-1]) == (["worker"], "--no-worker")
    assert (worker["volumes"], worker["environment"]) == (api["volumes"], api["environment"])
    assert worker["healthcheck"] == {"disable": True}


def test_the_api_takes_the_variables_that_compose_gives_it(resolve, monkeypatch, tmp_path):
    given = resolve(INTENTLY_SECRET_KEY="a secret", INTENTLY_PORT="9000")["api"]
    for name, value in given["environment"].items():
        monkeypatch.setenv(name, value)
    settings = load_settings(data=tmp_path)
    assert settings.redis_url.get_secret_value() == "redis://redis:6379"
    assert settings.secret_key.get_secret_value() == "a secret"
    assert settings.public_key is None
    assert (given["ports"][0]["published"], given["ports"][0]["target"]) == ("9000", settings.port)
