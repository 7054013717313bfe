"""Experiments through the routes and the panel, on one server."""

import tomllib

import pytest
from playwright.sync_api import expect

from tests.support.people import add_person, sign_in
from tests.support.servers import api_server
from tests.support.small_shop import install

SETTINGS = """
[placements.filed]
n = 4
[placements.split.arms]
a = {}
b = { strategy = "poprank" }
"""
HOLDOUT = {"on": {}, "off": {"holdout": True}}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    install(data)
    (data / "intently.toml").write_text(SETTINGS)
    with api_server(data) as client:
        yield client


def post(api, path="", **body):
    return api.post(f"/v1/experiments{path}", json=body)


def start(api, placement, arms):
    return post(api, placement=placement, arms=arms).raise_for_status().json()["id"]


def lists(api, placement):
    """The items that each arm gets."""
    replies = (api.ask(placement=placement, visitor_id=f"v{at}") for at in range(24))
    return {one.get("arm"): [item["item_id"] for item in one["items"]] for one in replies}


def test_an_arm_with_rules_is_adopted_as_one_change_that_can_be_undone(api):
    api.put("/v1/placements/home", json={"strategy": "poprank", "n": 5}).raise_for_status()
    for name, rule in {
        "hat": {"action": "pin", "item_id": "hat-5", "enabled": False},
        "no-best": {"action": "exclude", "filter": {"item_id": "mug-0"}},
    }.items():
        api.put(f"/v1/rules/{name}", json=rule).raise_for_status()
    before, elsewhere = lists(api, "home")[None], api.ids(placement="filed")
    new = {"n": 18, "with_rules": ["hat"], "without_rules": ["no-best"]}
    test = start(api, "home", {"old": {}, "new": new})
    served = lists(api, "home")
    assert (served["old"], served["new"][0], "mug-0" in served["new"]) == (before, "hat-5", True)

    refused = [
        post(api, placement="home", arms=HOLDOUT),
        api.put("/v1/placements/home", json={"n": 2}),
        api.delete("/v1/rules/hat"),
        post(api, f"/{test}/adopt"),  # there is no winner
    ]
    assert [one.status_code for one in refused] == [409] * 4

    adopted = post(api, f"/{test}/adopt", arm="new").json()
    assert (adopted["status"], adopted["adopted"]) == ("stopped", "new")
    assert lists(api, "home") == {None: served["new"]}
    assert api.ids(placement="filed") == elsewhere
    api.post(f"/v1/changes/{adopted['change']}/undo").raise_for_status()
    assert lists(api, "home") == {None: before}
    after = api.get(f"/v1/experiments/{test}").json()
    assert (after["status"], after["adopted"], after["arms"]["new"]) == ("stopped", None, new)


def test_adopting_a_holdout_turns_the_list_off(api):
    test = start(api, "trending", HOLDOUT)
    served = lists(api, "trending")
    assert served["off"] == [] != served["on"]
    post(api, f"/{test}/adopt", arm="off").raise_for_status()
    assert lists(api, "trending") == {None: []}
    post(api, f"/{test}/adopt", arm="on").raise_for_status()
    assert lists(api, "trending") == {None: served["on"]}


def test_a_placement_of_the_file_can_be_tested_and_its_adoption_gives_the_lines(api):
    test = start(api, "filed", {"four": {}, "two": {"n": 2, "filter": {"brand": "Acme"}}})
    assert {arm: len(ids) for arm, ids in lists(api, "filed").items()} == {"four": 4, "two": 2}
    assert post(api, f"/{test}/adopt", arm="two").status_code == 409
    shown = api.get(f"/v1/experiments/{test}").json()
    written = tomllib.loads(shown["adoption"]["two"]["toml"])["placements"]["filed"]
    assert (shown["status"], written["n"]) == ("running", 2)
    first, again = (post(api, f"/{test}/stop").json() for _ in range(2))
    assert (first["stopped_by"], first["stopped_at"]) == ("secret key", again["stopped_at"])
    assert list(lists(api, "filed")) == [None]

    [own] = (
        one for one in api.get("/v1/experiments").json()["experiments"] if one["source"] == "file"
    )
    assert "intently.toml" in post(api, f"/{own['id']}/stop").json()["detail"]
    assert post(api, placement="split", arms=HOLDOUT).status_code == 409


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"placement": "nowhere"}, "placement"),
        ({"arms": {}}, "arms"),
        ({"arms": {"a": {}}}, "arms"),
        ({"name": "a\0b"}, "name"),
        ({"arms": {"a": {}, "b": {"strategy": "magic"}}}, "arms.b.strategy"),
        ({"arms": {"a": {}, "b": {"base": "search"}}}, "arms.b.base"),
        ({"arms": {"a": {}, "b": {"with_rules": ["none"]}}}, "arms.b.with_rules"),
        ({"arms": {"a": {}, "b": {"filter": {"flavour": "x"}}}}, "arms.b.filter.flavour"),
    ],
)
def test_a_mistake_is_named_and_starts_nothing(api, given, field):
    refused = post(api, **{"placement": "buy_again", "arms": HOLDOUT} | given)
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, field)
    assert "arm" not in api.ask(placement="buy_again", visitor_id="ann")


def test_the_panel_starts_and_adopts_and_a_viewer_only_reads(api, console_at, browser):
    address = f"{str(api.base_url).rstrip('/')}/console"
    with console_at(address) as page:
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(f"{address}#experiments/new/new_arrivals")
        expect(page.get_by_text("too little traffic to tell")).to_be_visible()
        page.get_by_label("Name", exact=True).and_(page.locator("main *")).fill("<b>Short</b>")
        arm = page.get_by_role("group", name="Arm 2")
        arm.get_by_label("Its visitors get").select_option("other")
        arm.get_by_label("Length").fill("3")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="<b>Short</b>")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        started = api.get("/v1/experiments").json()["experiments"][0]
        assert started["arms"] == {"current": {"weight": 1}, "new": {"n": 3, "weight": 1}}

        add_person(api, "vera", "viewer")
        with browser.new_context() as context:
            viewer = context.new_page()
            viewer.goto(page.url)
            sign_in(viewer, "vera")
            expect(viewer.get_by_text("too early to compare")).to_be_visible()
            expect(viewer.locator("main button")).to_have_count(0)

        page.get_by_role("button", name="Adopt “new”").press("Enter")
        page.get_by_role("dialog").get_by_role("button", name="Adopt").press("Enter")
        expect(page.get_by_text("Adopted: new", exact=True)).to_be_visible()
        assert api.get("/v1/placements/new_arrivals").json()["n"] == 3
        page.get_by_role("button", name="Undo the adoption").press("Enter")
        expect(page.get_by_text("No winner", exact=True)).to_be_visible()
