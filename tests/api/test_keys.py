import pytest

from tests.support.servers import AS_PUBLIC, SECRET
from tests.support.shop import event

BROWSER = "anon_" + "5a" * 16
VIEW = event(BROWSER, "view", "hat-1")


@pytest.mark.parametrize("route", ["/v1/events", "/v1/recommendations"])
@pytest.mark.parametrize("header", [b"", b"Bearer", b"Bearer \xe9", SECRET.encode()])
def test_nothing_is_served_without_a_key(api, route, header):
    response = api.post(route, json={}, headers={"Authorization": header})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("route", ["/healthz", "/readyz", "/docs", "/openapi.json"])
def test_health_and_docs_need_no_key(api, route):
    assert api.get(route, headers={"Authorization": ""}).status_code == 200


def test_the_public_key_sends_events_and_gets_lists(api):
    assert api.post("/v1/events", json=VIEW, headers=AS_PUBLIC).json()["accepted"] == 1
    for query in ({}, {"visitor_id": BROWSER, "fields": ["title"]}):
        reply = api.post("/v1/recommendations", json=query, headers=AS_PUBLIC).json()
        assert len(reply["items"]) == 10


@pytest.mark.parametrize(
    "change", [{"visitor_id": "customer-3"}, {"user_id": "customer-3"}, {"timestamp": 1700000000}]
)
def test_the_public_key_cannot_write_as_another_or_in_the_past(api, change):
    assert api.post("/v1/events", json=VIEW | change, headers=AS_PUBLIC).status_code == 403
    query = {"visitor_id": BROWSER, "events": [VIEW | change]}
    assert api.post("/v1/recommendations", json=query, headers=AS_PUBLIC).status_code == 403


@pytest.mark.parametrize(
    "query",
    [
        {"visitor_id": "customer-3"},
        {"visitor_id": BROWSER + "0"},
        {"user_id": BROWSER},
        {"at": 1700000000},
        {"strategy": "recent"},
        {"options": {}},
        {"fields": ["cost"]},
        {"filter": {"$or": [{"brand": "Acme"}, {"sale_price": {"max": 3}}]}},
    ],
)
def test_the_public_key_is_refused_what_would_reveal_more(api, query):
    response = api.post("/v1/recommendations", json=query, headers=AS_PUBLIC)
    assert response.status_code == 403
    assert response.json()["errors"][0]["field"].startswith(next(iter(query)))
    assert api.post("/v1/recommendations", json=query).status_code == 200
