"""What a shop's pages can do: CORS, logins and purchases."""

import asyncio
import json
import time

import jwt
import pytest

from intently.core.errors import UserError
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.settings import load_settings
from tests.support.servers import AS_PUBLIC, PUBLIC, SECRET, api_server
from tests.support.shop import event
from tests.support.storage import storage_at

pytestmark = pytest.mark.filterwarnings("ignore:The HMAC key")

ORIGIN = {"Origin": "https://shop.example"}
PREFLIGHT = {"Access-Control-Request-Method": "POST"}
NO_KEY = {"Authorization": ""}
ALLOWED = "access-control-allow-origin"


def browser(number):
    return f"anon_{number:032x}"


def token(sub, life=600, key=SECRET, algorithm="HS256"):
    claims = {"sub": sub} | ({"exp": int(time.time()) + life} if life else {})
    return jwt.encode(claims, key, algorithm)


def from_page(api, route, body):
    return api.post(f"/v1/{route}", json=body, headers=AS_PUBLIC)


def listed(api, **query):
    reply = from_page(api, "recommendations", query).raise_for_status().json()
    return [item["item_id"] for item in reply["items"]]


def test_a_preflight_is_cached_and_allows_no_credentials(api):
    asked = {"Access-Control-Request-Headers": "authorization,content-type"}
    response = api.options("/v1/events", headers=ORIGIN | PREFLIGHT | asked | NO_KEY)
    assert (response.status_code, response.headers[ALLOWED]) == (200, "*")
    assert int(response.headers["access-control-max-age"]) >= 3600
    assert "access-control-allow-credentials" not in response.headers


def test_a_page_reads_errors_of_its_own_routes_only(api):
    for key, status in ((NO_KEY, 401), (AS_PUBLIC, 422)):
        response = api.post("/v1/recommendations", json={"n": 0}, headers=ORIGIN | key)
        assert (response.status_code, response.headers[ALLOWED]) == (status, "*")
    assert ALLOWED not in api.get("/v1/items/mug-0", headers=ORIGIN).headers


def test_an_origin_with_a_path_is_refused():
    with pytest.raises(UserError, match="no path"):
        load_settings(allowed_origins=["https://shop.example/home"])


@pytest.mark.parametrize(("key", "status"), [(PUBLIC, 200), (SECRET, 401), ("é", 401), ("", 401)])
def test_only_the_public_key_works_in_the_address(api, key, status):
    view = event(browser(1), "view", "hat-1")
    response = api.post("/v1/events", params={"key": key}, json=view, headers=NO_KEY)
    assert response.status_code == status


def test_another_devices_history_shows_with_the_token_only(api):
    phone, laptop, ann = browser(2), browser(3), token("ann")
    from_page(api, "events", event(phone, "view", "hat-4", user_token=ann)).raise_for_status()
    listed(api, visitor_id=phone, user_token=ann, events=[{"type": "view", "item_id": "bag-2"}])
    seen = {"placement": "recently_viewed"}
    assert listed(api, visitor_id=laptop, user_token=ann, **seen) == ["bag-2", "hat-4"]
    assert listed(api, visitor_id=laptop, **seen) == listed(api, visitor_id=phone, **seen) == []


def test_imported_orders_show_with_the_token_only(api):
    query = {"visitor_id": browser(4), "placement": "buy_again"}
    assert listed(api, user_token=token("customer-7"), **query) == ["bag-1"]
    assert listed(api, **query) == []


def test_a_token_alone_names_the_visitor_and_may_hold_a_number(api):
    views = [{"type": "view", "item_id": "hat-3"}]
    listed(api, user_token=token(1701), events=views)
    assert api.ids(user_id="1701", placement="recently_viewed") == ["hat-3"]


@pytest.mark.parametrize(
    "flaw",
    [
        {"life": -5},
        {"life": None},
        {"life": 2 * 86_400},
        {"life": float("inf")},
        {"key": PUBLIC},
        {"key": None, "algorithm": "none"},
        {"sub": ""},
        {"sub": ["bob"]},
    ],
)
def test_a_bad_token_is_refused_by_name_and_nothing_is_stored(api, flaw):
    bad, view = token(**{"sub": "bob"} | flaw), event(browser(5), "view", "hat-1")
    for route, body, field in (
        ("events", [view, view | {"user_token": bad}], "[1].user_token"),
        ("recommendations", {"user_token": bad, "events": [view]}, "user_token"),
    ):
        response = from_page(api, route, body)
        assert (response.status_code, response.json()["errors"][0]["field"]) == (403, field)
        assert bad not in response.text
    assert listed(api, visitor_id=browser(5), placement="recently_viewed") == []


def test_a_pages_purchase_is_priced_by_the_catalog_and_its_order_counts_once(tmp_path):
    def bought(item):
        return event(browser(6), "purchase", item, order_id="1001", price=0.01, quantity=1e9)

    ann = token("ann")
    with api_server(tmp_path) as api:
        variants = [{"item_id": "m", "price": 22}, {"item_id": "l"}]
        items = [{"item_id": "tee", "price": 20}, *(one | {"group_id": "tee"} for one in variants)]
        api.put("/v1/items", json=items).raise_for_status()
        order = [bought(item) | {"user_token": ann} for item in ("m", "l", "unknown")]
        assert from_page(api, "events", order[:2]).json()["accepted"] == 2
        listed(api, events=order[2:])
        assert from_page(api, "events", order).json() == {"accepted": 0, "duplicates": 3}
        assert api.track(bought("m") | {"user_id": "ann", "price": 18})["duplicates"] == 1
    with storage_at(tmp_path) as storage:
        store = storage.live()
        stored = asyncio.run(store.backlog(10)).records
        asyncio.run(store.close())
        drain(storage)
        archived = Archive(storage).scan().collect().sort("item_id")
    records = [json.loads(record) for record in stored]
    assert [record.get("price") for record in records] == [22, 20, None, 22, 20, None, 18]
    assert all(record["hearsay"] and record["quantity"] == 100 for record in records[:-1])
    assert not any("user_token" in record or ann in record.values() for record in records)
    assert archived["price"].to_list() == [20, 18, None]


def test_settings_refuse_pages_purchases_and_other_origins(tmp_path):
    text = 'public_purchases = false\nallowed_origins = ["https://Shop.example/"]'
    (tmp_path / "intently.toml").write_text(text)
    purchase = event(browser(7), "purchase", "tee")
    with api_server(tmp_path) as api:
        assert from_page(api, "events", purchase).status_code == 403
        assert from_page(api, "recommendations", {"events": [purchase]}).status_code == 403
        assert api.track(purchase)["accepted"] == 1
        for origin, allowed in (("https://shop.example", True), ("https://other.example", False)):
            response = api.options("/v1/events", headers={"Origin": origin} | PREFLIGHT)
            assert (response.headers.get(ALLOWED) == origin) is allowed
