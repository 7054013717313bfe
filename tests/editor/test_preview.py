"""What the editor asks for: previews, replays of drafts, and the catalog's values."""

import pytest

from intently.offline.worker import draft_job
from intently.storage.database.jobs import Jobs
from tests.support.shop import event
from tests.support.storage import storage_at

NO_MUGS = {"action": "exclude", "filter": {"category": "mug"}}
PIN = {"action": "pin", "item_id": "hat-5"}


def preview(api, **body):
    return api.post("/v1/preview", json=body).raise_for_status().json()


def ids(found):
    return [item["item_id"] for item in found["items"]]


def test_a_draft_gives_the_list_that_saving_it_gives(api):
    api.put("/v1/rules/old", json=PIN).raise_for_status()
    live = api.ids(placement="trending")
    drafts = {"rules": {"old": None, "new": NO_MUGS}, "placements": {"trending": {"n": 4}}}
    found = preview(api, placement="trending", why="mug-0", **drafts)
    assert ids(found["current"]) == api.ids(placement="trending") == live
    assert found["why"]["rule"] == "new" and found["items"][0]["title"]
    api.delete("/v1/rules/old")
    api.put("/v1/rules/new", json=NO_MUGS)
    api.put("/v1/placements/trending", json={"n": 4})
    assert ids(found) == api.ids(placement="trending") != live[:4]


def test_a_new_placement_is_compared_with_its_base(api):
    found = preview(api, placement="new", placements={"new": {"base": "trending", "n": 1}})
    assert found["current"]["placement"] == "trending"
    assert ids(found) == ids(found["current"])[:1]


def test_a_campaign_shows_before_its_start_only_on_request(api):
    rules = {"later": PIN | {"starts": "2900-01-01T00:00"}}
    assert ids(preview(api, rules=rules))[0] != "hat-5"
    assert ids(preview(api, rules=rules, in_force=True))[0] == "hat-5"


@pytest.mark.parametrize("route", ["/v1/preview", "/v1/preview/replays"])
def test_a_drafts_mistake_is_named(api, route):
    for field, wrong in (("item_id", {"item_id": "x"}), ("placements[0]", {"placements": ["x"]})):
        refusal = api.post(route, json={"rules": {"r": PIN | wrong}})
        assert refusal.json()["errors"][0]["field"] == f"rules.r.{field}"


def test_made_up_clicks_shape_the_list_and_are_not_stored(api):
    clicks = {"placement": "recently_viewed", "events": [{"type": "view", "item_id": "bag-3"}]}
    assert ids(preview(api, **clicks)) == ids(preview(api, **clicks, visitor_id="v")) == ["bag-3"]
    assert api.ids(placement="recently_viewed", visitor_id="v") == []


def test_a_random_visitor_is_never_named_or_quoted_or_erased(api):
    api.track(*(event(f"customer-{n}", "search", "hat for xyzzy") for n in range(18)))
    assert "xyzzy" in str(api.ask(visitor_id="customer-3", explain=True))

    def histories():
        found = [preview(api, random_visitor=number, why="hat-1") for number in range(16)]
        assert "customer-" not in str(found) and "xyzzy" not in str(found)
        return [frozenset(ids(one["visitor"])) for one in found]

    api.put("/v1/rules/kept", json=PIN).raise_for_status()
    before = histories()
    short = min(before, key=len)  # customer-N viewed the first N + 1 items
    assert len(set(before)) > 5 and 3 <= len(short) < 8
    api.delete(f"/v1/visitors/customer-{len(short) - 1}").raise_for_status()
    assert all(after := histories()) and short not in after and api.ids()[0] == "hat-5"


def test_a_draft_is_replayed_as_a_job_with_its_dates_in_force(api):
    nothing = {"action": "exclude", "filter": {"price": {"min": 0}}, "starts": "2900-01-01T00:00"}
    asked = {"placement": "from_file", "rules": {"nothing": nothing}}
    started = api.post("/v1/preview/replays", json=asked).raise_for_status()
    with storage_at(api.data) as storage:
        draft_job.run(jobs := Jobs(storage), jobs.claim())
    done = api.get(started.headers["Location"])
    result = done.json()["result"]
    assert result["changed_lists"] == result["cases"] > 0 == result["draft"]
    assert "customer-" not in done.text
    assert api.get(f"/v1/replays/{started.json()['id']}").status_code == 404


def test_forms_get_the_catalogs_attributes_and_values(api):
    def data(path):
        return api.get(f"/console/data/{path}").raise_for_status().json()

    attributes = {one.pop("name"): one for one in data("attributes")}
    assert attributes.keys() - {"cost"} == {"title", "category", "brand", "price"}
    assert attributes["price"] == {"numeric": True, "min": 10, "max": 15}
    assert not attributes["brand"]["numeric"]
    assert data("values?attribute=brand&q=CM") == [{"value": "Acme", "items": 9}]
    assert api.get("/console/data/values?attribute=shade").status_code == 422


def test_the_catalog_page_finds_a_sold_out_item_and_gives_its_figures_and_rules(api):
    api.patch("/v1/items/hat-3", json={"available": False}).raise_for_status()
    for typed in ("hat-3", "HAT 3", "t-3"):
        found = api.get("/console/data/items", params={"q": typed}).json()["items"]
        assert {one["item_id"]: one["available"] for one in found}["hat-3"] is False
    api.patch("/v1/items/hat-3", json={"available": True}).raise_for_status()
    alike = {"action": "boost", "factor": 2, "filter": {"brand": {"same": True}, "price": 13}}
    rules = {"a": NO_MUGS, "b": PIN | {"when": {"category": "hat"}}, "c": alike}
    for name, rule in rules.items():
        api.put(f"/v1/rules/{name}", json=rule).raise_for_status()
    page = api.get("/console/data/item?id=hat-3").json()
    assert (page["figures"]["views"], page["figures"]["purchases"]) == (3, 1)
    assert [(one["name"], one["role"]) for one in page["rules"]] == [("b", "page"), ("c", "item")]
    assert page["earnings"]["revenue"] == 0
    assert api.get("/console/data/item?id=nothing").status_code == 404
