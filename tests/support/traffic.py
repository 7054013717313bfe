"""Steady traffic on an API, from clients that retry as the docs ask."""

import itertools
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from intently.offline.archive.archive import Archive
from tests.support.servers import wait_for
from tests.support.shop import event
from tests.support.small_shop import ITEMS


class Traffic:
    """Each client sends a batch of events, then a list request with an event, and so on."""

    def __init__(self, api, clients=3):
        self.sent, self.acknowledged = set(), set()
        self.events, self.lists = [], []  # each reply's status; None where the connection failed
        self.snapshots = set()
        self._options = {"base_url": api.base_url, "headers": api.headers, "trust_env": False}
        self._numbers, self._stopped = itertools.count(), False
        self._pool = ThreadPoolExecutor(clients)
        self._clients = [self._pool.submit(self._run) for _ in range(clients)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopped = True
        self._pool.shutdown()
        for client in self._clients:
            client.result()

    def flows(self):
        """Wait until some more events have been acknowledged."""
        enough = len(self.acknowledged) + 100
        wait_for(lambda: len(self.acknowledged) >= enough)

    def assert_archived_once(self, storage):
        ids = Archive(storage).scan().select("event_id").drop_nulls().collect()
        counts = Counter(ids["event_id"])
        assert self.acknowledged <= counts.keys() <= self.sent
        assert set(counts.values()) == {1}

    def _run(self):
        with httpx.Client(timeout=60, **self._options) as client:
            batch = []
            while not self._stopped:
                batch = batch or [self._event() for _ in range(10)]
                if self._post(client, "/v1/events", batch, self.events):
                    self.acknowledged.update(one["event_id"] for one in batch)
                    batch = []
                view = self._event()
                query = {"visitor_id": view["visitor_id"], "events": [view]}
                if reply := self._post(client, "/v1/recommendations", query, self.lists):
                    assert reply["items"]
                    self.snapshots.add(reply["snapshot"])
                    if reply["events_stored"]:
                        self.acknowledged.add(view["event_id"])
                time.sleep(0.04)

    def _event(self):
        number = next(self._numbers)
        self.sent.add(f"e{number}")
        item = ITEMS[number % len(ITEMS)]["item_id"]
        return event(f"visitor-{number // 3}", "view", item, event_id=f"e{number}")

    def _post(self, client, path, body, statuses):
        try:
            response = client.post(path, json=body)
        except httpx.TransportError:
            return statuses.append(None)
        statuses.append(response.status_code)
        return response.is_success and response.json()
