"""Placements and rules over REST: when they hold, what is refused, and undo."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from tests.support.servers import AS_PUBLIC, api_server, wait_for
from tests.support.small_shop import ITEMS
from tests.support.storage import storage_at

NO_MUGS = {"action": "exclude", "filter": {"category": "mug"}}


def pin(item_id, **more):
    return {"action": "pin", "item_id": item_id, **more}


def put(api, path, body):
    return api.put(f"/v1/{path}", json=body).raise_for_status().json()


def undo(api, change):
    return api.post(f"/v1/changes/{change}/undo")


def latest(api):
    return api.get("/v1/changes?limit=1").json()["changes"]


def test_each_change_holds_for_the_next_list(api):
    for item in ("hat-5", "bag-4", "hat-2"):
        put(api, "rules/first", pin(item))
        assert api.ids(placement="trending")[0] == api.ids(placement="from_file")[0] == item
    put(api, "placements/bags/cheap", {"filter": {"category": "bag", "price": {"max": 11}}})
    as_page = api.post("/v1/recommendations", json={"placement": "bags/cheap"}, headers=AS_PUBLIC)
    assert {item["item_id"] for item in as_page.json()["items"]} == {"bag-0", "bag-1"}
    assert ["bags/cheap", "for_you"] in api.get("/console/data/setup").json()["placements"]


def test_rules_outlast_a_new_catalog_and_a_new_snapshot(api):
    put(api, "rules/first", pin("hat-5"))
    api.patch("/v1/items/bag-5", json={"cost": 4}).raise_for_status()
    with storage_at(api.data) as storage:
        snapshot = train_and_publish(storage, silent, force=True)[0]
    wait_for(lambda: api.ask()["snapshot"] == snapshot)
    assert api.ids()[0] == "hat-5"


def test_a_change_reaches_another_replica(tmp_path, postgres):
    env = {
        "INTENTLY_DATABASE_URL": postgres.new_database(),
        "INTENTLY_STORAGE_URL": (tmp_path / "objects").as_uri(),
    }
    with api_server(tmp_path / "a", env=env) as one, api_server(tmp_path / "b", env=env) as other:
        one.put("/v1/items", json=ITEMS).raise_for_status()
        untouched = one.ids()
        made = put(other, "rules/first", pin("mug-5"))  # it may not have heard of the item yet
        assert other.ids()[0] == "mug-5"
        wait_for(lambda: one.ids()[0] == "mug-5")

        def edit(number):
            body = made | {"position": number + 2}
            return (one, other)[number % 2].put("/v1/rules/first", json=body).status_code

        with ThreadPoolExecutor(4) as people:
            assert sorted(people.map(edit, range(4))) == [200, 409, 409, 409]
        for change in one.get("/v1/changes").json()["changes"]:
            undo(one, change["id"]).raise_for_status()
        wait_for(lambda: other.ids() == untouched)


def test_what_a_get_gives_can_be_put_back_and_changes_nothing(api):
    either = {"$or": [{"brand": {"same": True}}, {"price": {"min": 12}}]}
    put(api, "rules/r", {"action": "boost", "filter": either, "factor": 2})
    put(api, "placements/similar", {"n": 3, "arms": {"a": {}, "b": {"strategy": "poprank"}}})
    before = latest(api)
    for path in ("rules/r", "placements/similar"):
        shown = api.get(f"/v1/{path}").json()
        assert put(api, path, shown) == shown
        assert shown["author"] == "secret key" and shown["changed_at"]
    assert shown["base"] == "similar" and latest(api) == before
    assert put(api, "placements/copy", shown)["base"] == "similar"


def test_times_are_the_shops_and_give_the_status(api):
    rule = put(api, "rules/r", NO_MUGS | {"starts": "2900-07-01T00:00"})
    assert (rule["starts"], rule["status"]) == ("2900-06-30T22:00:00Z", "scheduled")
    assert put(api, "rules/r", NO_MUGS | {"ends": "2020-01-01T00:00"})["status"] == "ended"
    assert put(api, "rules/r", NO_MUGS | {"enabled": False})["status"] == "off"


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("rules/r", pin("nothing"), "item_id"),
        ("rules/r", pin("mug-1", placements=["cart", "nowhere"]), "placements[1]"),
        ("rules/r", pin("mug-1", when={"shade": "red"}), "when.shade"),
        ("rules/r", NO_MUGS | {"filter": {"$or": [{"shade": 1}]}}, "filter.$or[0].shade"),
        ("rules/r", NO_MUGS | {"filter": {"item_id": ["mug-1", "nothing"]}}, "filter.item_id"),
        ("rules/r", {"action": "at_most", "attribute": "shade", "places": 1}, "attribute"),
        ("placements/p", {"options": {"features": ["shade"]}}, "options.features[0]"),
        ("placements/p", {"strategy": "magic"}, "strategy"),
        ("placements/p", {"filter": {"available": {"min": 1}}}, "filter.available"),
        ("placements/p", {"rules": {"pin": [{"item_id": "nothing"}]}}, "rules.pin[0].item_id"),
        ("placements/p", {"arms": {"a": {}, "b": {"filter": {"shade": 1}}}}, "arms.b.filter.shade"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(api, path, body, field):
    before, refusal = latest(api), api.put(f"/v1/{path}", json=body)
    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, field)
    assert api.get(f"/v1/{path}").status_code == 404 and latest(api) == before


def test_a_rule_whose_item_has_gone_breaks_no_list_and_can_be_turned_off(api):
    api.put("/v1/items", json=[{"item_id": "gone"}]).raise_for_status()
    rule = put(api, "rules/r", pin("gone"))
    api.delete("/v1/items/gone").raise_for_status()
    assert len(found := api.ids()) == 10 and "gone" not in found
    assert rule["problem"] is None and api.get("/v1/rules/r").json()["problem"]
    assert put(api, "rules/r", rule | {"enabled": False})["status"] == "off"


def test_nobody_overwrites_what_they_have_not_seen(api):
    read = put(api, "rules/r", pin("mug-1", version=0))
    stale = {"If-Match": api.get("/v1/rules/r").headers["ETag"]}
    api.put("/v1/rules/r", json=pin("mug-2"), headers=stale).raise_for_status()
    refusal = api.put("/v1/rules/r", json=read | {"position": 2})
    assert refusal.status_code == 409 and "by secret key on" in refusal.json()["detail"]
    assert api.put("/v1/rules/r", json=pin("mug-3"), headers=stale).status_code == 412
    assert api.delete("/v1/rules/r", headers=stale).status_code == 412
    assert api.put("/v1/rules/r", json=pin("mug-3", version=0)).status_code == 409
    assert api.get("/v1/rules/r").json()["item_id"] == "mug-2"


def test_the_files_placements_are_shown_and_cannot_be_changed(api):
    shown = api.get("/v1/placements/from_file").json()
    assert (shown["source"], shown["n"]) == ("file", 2)
    for method in ("PUT", "DELETE"):
        refusal = api.request(method, "/v1/placements/from_file", json={})
        assert refusal.status_code == 409 and "intently.toml" in refusal.json()["detail"]


def test_a_placement_that_a_rule_names_stays_unless_it_is_built_in(api):
    made = put(api, "placements/home", {})
    put(api, "placements/trending", {"n": 3})
    put(api, "rules/spring", NO_MUGS | {"placements": ["home", "trending"]})
    for refusal in (api.delete("/v1/placements/home"), undo(api, made["version"])):
        assert refusal.status_code == 409 and "spring" in refusal.json()["detail"]
    api.delete("/v1/placements/trending").raise_for_status()
    assert len(api.ids(placement="trending")) == 10


def test_changes_are_undone_from_the_latest_back_and_an_undo_is_a_change(api):
    untouched = api.ids()
    first, second = (put(api, "rules/r", pin(item))["version"] for item in ("hat-5", "hat-4"))
    deletion = int(api.delete("/v1/rules/r").headers["Change-Id"])
    refusal = undo(api, first)
    assert refusal.status_code == 409 and f"change {deletion}" in refusal.json()["detail"]
    undo(api, deletion).raise_for_status()
    assert api.ids()[0] == "hat-4"
    assert "already undone" in undo(api, deletion).json()["detail"]
    undo(api, second).raise_for_status()
    assert api.ids()[0] == "hat-5"
    [last] = undo(api, first).json()["changes"]
    assert (last["undoes"], last["after"], api.ids()) == (first, None, untouched)
    undo(api, last["id"]).raise_for_status()
    assert api.ids()[0] == "hat-5"
    earlier = api.get(f"/v1/changes?kind=rule&name=r&limit=2&before={deletion}").json()["changes"]
    assert [(one["id"], one["undoable"]) for one in earlier] == [(second, False), (first, True)]


def test_what_an_experiment_compares_stays_until_its_start_is_undone(api):
    put(api, "placements/home", {})
    put(api, "rules/tested", NO_MUGS | {"enabled": False})
    new = {"placement": "home", "arms": {"a": {}, "b": {"with_rules": ["tested"]}}}
    experiment = api.post("/v1/experiments", json=new).raise_for_status().json()["id"]
    for path, body in (("placements/home", {"n": 2}), ("rules/tested", pin("mug-1"))):
        assert api.put(f"/v1/{path}", json=body).status_code == 409
        assert api.delete(f"/v1/{path}").status_code == 409
    for is_running in (False, True, False):
        undo(api, latest(api)[0]["id"]).raise_for_status()
        assert ("arm" in api.ask(placement="home", visitor_id="v")) == is_running
        assert (api.get(f"/v1/experiments/{experiment}").json()["stopped_at"] is None) == is_running
