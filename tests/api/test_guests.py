"""Ids that name nobody, and purchases that come twice."""

import asyncio
import hashlib
import json

import jwt
import pytest

from intently.app.engine import Engine
from intently.clock import now
from intently.core.events import RETRY_WINDOW, Event
from intently.core.fields import MINUTE, SECOND
from intently.core.serving import Snapshot
from intently.core.snapshot.models import Models
from intently.storage.database.catalog import CatalogDatabase
from tests.support.servers import SECRET, api_server
from tests.support.shop import event
from tests.support.storage import storage_at

NOBODY = [
    *(0, "0", "", "(not set)", "undefined", "NULL", "NaN", "Guest", "[object Object]", "#N/A"),
    *("00000000-0000-0000-0000-000000000000", "{{customer.id}}", hashlib.sha256().hexdigest()),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("guests")) as api:
        yield api


@pytest.mark.parametrize(("number", "nobody"), list(enumerate(NOBODY)))
def test_a_placeholder_joins_neither_people_nor_orders(server, number, nobody):
    ann, bo = f"ann-{number}", f"bo-{number}"
    server.track(
        event(ann, "view", "mug", user_id=nobody), event(bo, "view", "hat", user_id=nobody)
    )
    assert server.ids(placement="recently_viewed", visitor_id=ann, user_id=nobody) == ["mug"]
    orders = [event(one, "purchase", "mug", order_id=nobody, event_id=nobody) for one in (ann, bo)]
    assert server.track(*orders)["accepted"] == 2
    keys = {Event(**one).record(1)["key"] for one in orders}
    assert len(keys) == 2


@pytest.mark.parametrize("nobody", [one for one in NOBODY if one != ""])
def test_a_visitor_without_a_real_id_is_a_guest_of_their_own(server, nobody):
    assert server.track(event(nobody, "view", "secret"))["accepted"] == 1
    view = {"type": "view", "item_id": "mug"}
    assert server.ids(placement="recently_viewed", visitor_id=nobody, events=[view]) == ["mug"]
    assert server.ids(placement="recently_viewed", visitor_id=nobody) == []


def test_a_token_signed_for_a_guest_logs_nobody_in_and_a_placeholder_cannot_be_erased(server):
    token = jwt.encode({"sub": 0, "exp": now() // SECOND + 60}, SECRET, algorithm="HS256")
    server.track(event("guest-a", "view", "secret", user_token=token))
    assert server.ids(placement="recently_viewed", visitor_id="guest-b", user_token=token) == []
    assert server.delete("/v1/visitors/0").status_code == 422


def test_a_guests_order_stays_one_visit_and_an_item_may_be_numbered_zero():
    lines = [Event(**event("undefined", "purchase", item, order_id=7)) for item in (0, 1)]
    assert [(one.visitor_id, one.item_id) for one in lines] == [("order:7", "0"), ("order:7", "1")]


@pytest.mark.parametrize("start", [0, RETRY_WINDOW - SECOND])
def test_a_purchase_with_no_id_counts_once_within_five_minutes(tmp_path, store_env, start):
    start += now() // RETRY_WINDOW * RETRY_WINDOW

    async def play(store):
        engine = Engine(store, Snapshot(None, Models.untrained()), CatalogDatabase())

        async def accepted(after, visitor="ann", item="mug", **more):
            sent = Event(**event(visitor, "purchase", item, **more))
            return (await engine.track([sent], start + after))["accepted"]

        assert await accepted(0) == 1
        assert await accepted(2 * SECOND, quantity=1) == 0
        assert await accepted(5 * MINUTE) == 0
        assert await accepted(5 * MINUTE + SECOND) == 1
        for other in ({"quantity": 2}, {"item": "hat"}, {"visitor": "bo"}, {"timestamp": start}):
            assert await accepted(SECOND, **other) == 1
        records = await store.records()
        await store.close()
        return {json.loads(record)["key"] for record in records}

    with storage_at(tmp_path, store_env) as storage:
        assert len(asyncio.run(play(storage.live()))) == 6
