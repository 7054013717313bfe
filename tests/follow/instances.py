"""A main instance and its followers, as real processes whose logs are kept."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.support.command import COMMAND
from tests.support.servers import Api, running, wait_for

PLACEMENTS = {
    "similar": {"n": 2},
    "home": {"arms": {"old": {"strategy": "poprank"}, "new": {"strategy": "bpr+fm", "weight": 2}}},
    "cheap": {"filter": {"price": {"max": 12}, "brand": {"not": ["Acme"]}}},
}
SHOP = {
    "INTENTLY_PLACEMENTS": json.dumps(PLACEMENTS),
    "INTENTLY_URL_TEMPLATE": "/p/{item_id}",
    "INTENTLY_CURRENCY": "EUR",
}


@contextmanager
def instance(data, secret, env, *flags):
    """Its log is `log` on the client."""
    log = data.with_suffix(".log")
    with (
        log.open("a") as errors,
        running(
            [*COMMAND, "serve", "--data", data, *flags],
            env=os.environ | env,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process,
    ):
        greeting = process.stdout.readline()
        assert greeting, log.read_text()
        address, headers = greeting.split()[-1], {"Authorization": f"Bearer {secret}"}
        with Api(base_url=address, headers=headers, timeout=60, trust_env=False) as api:
            api.process, api.data, api.log, api.address = process, data, log, address
            wait_for(lambda: api.get("/readyz").is_success)
            yield api


def main_instance(data, secret, env, port=0):
    return instance(data, secret, env, "--port", port, "--no-worker")


def follower_of(address, data, secret, env, *flags):
    env = env | {"INTENTLY_SECRET_KEY": secret}
    return instance(data, secret, env, "--port", 0, "--follow", address, *flags)


def listed(api, **query):
    """A reply without its id, which is random."""
    return {name: part for name, part in api.ask(**query).items() if name != "recommendation_id"}
