import json
import time

import jwt
import pytest

from tests.support.servers import SECRET
from tests.support.shop import event

VIEW = event("v", "view", "mug-0")


def refused(response, status=422):
    assert response.status_code == status
    assert response.headers["content-type"] == "application/problem+json"
    return [error["field"] for error in response.json()["errors"]]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"type": "click"}, "type"),
        ({"item_id": None}, "item_id"),
        ({"item_id": 1.5}, "item_id"),
        ({"item_id": "x" * 257}, "item_id"),
        ({"type": "search", "value": "  "}, "value"),
        ({"visitor_id": ""}, "visitor_id"),
        ({"visitor_id": "a\nb"}, "visitor_id"),
        ({"timestamp": "yesterday"}, "timestamp"),
        ({"timestamp": "2999-01-01T00:00:00Z"}, "timestamp"),
        ({"timestamp": 1e300}, "timestamp"),
        ({"timestamp": float("nan")}, "timestamp"),
        ({"price": float("inf")}, "price"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_malformed_event_is_named_and_its_batch_is_not_taken(api, change, field):
    batch = [event("batch", "view", "hat-5"), VIEW | change]
    assert refused(api.post("/v1/events", content=json.dumps(batch))) == [f"[1].{field}"]
    assert api.ids(visitor_id="batch", strategy="recent", n=1) == ["mug-0"]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"n": 0}, "n"),
        ({"n": 201}, "n"),
        ({"strategy": "magic"}, "strategy"),
        ({"options": {"priority": [["view"], ["view"]]}}, "options.priority"),
        ({"candidates": ["x"] * 1001}, "candidates"),
        ({"exclude": ["x"] * 5001}, "exclude"),
        ({"fields": ["score"]}, "fields[0]"),
        ({"events": [{"type": "view", "item_id": "x"}]}, "events[0].visitor_id"),
    ],
)
def test_a_malformed_request_is_named(api, query, field):
    assert refused(api.post("/v1/recommendations", json=query)) == [field]


@pytest.mark.parametrize("route", ["/v1/events", "/v1/recommendations"])
@pytest.mark.parametrize(
    "body", [b"{", b"\xff\xfe", b"[" * 100_000, b'{"visitor_id": "\\ud800"}', b"null"], ids=len
)
def test_what_is_not_a_json_object_is_refused(api, route, body):
    assert refused(api.post(route, content=body)) == ["body"]


def test_a_batch_holds_a_thousand_events(api):
    assert api.track(*[event("busy", "view", "mug-0")] * 1000)["accepted"] == 1000
    assert refused(api.post("/v1/events", json=[VIEW] * 1001)) == ["body"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_a_megabyte_is_refused(api, chunked):
    body = json.dumps(VIEW).encode() + b" " * 1_000_000
    assert refused(api.post("/v1/events", content=iter([body]) if chunked else body), 413) == []


@pytest.mark.filterwarnings("ignore:The HMAC key")
def test_a_batch_holds_a_hundred_different_tokens(api):
    claims = ({"sub": f"c{n}", "exp": int(time.time()) + 600} for n in range(101))
    batch = [VIEW | {"user_token": jwt.encode(one, SECRET)} for one in claims]
    assert refused(api.post("/v1/events", json=batch)) == ["[100].user_token"]
    assert api.track(*batch[:100] * 2)["accepted"] == 200


def test_an_unknown_route_gets_a_problem_document(api):
    assert refused(api.get("/v2/nothing"), 404) == []


def test_a_time_to_answer_at_does_not_carry_events_into_the_future(api):
    view = {"type": "view", "item_id": "hat-1"}
    query = {"visitor_id": "ahead", "at": "2999-01-01T00:00:00Z", "events": [view]}
    refused = api.post("/v1/recommendations", json=query)
    assert refused.json()["errors"][0]["field"] == "events[0].timestamp"
