"""Simulated traffic in a real service's data folder, seen through its route and its console."""

import json
import os
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.earnings.traffic import PLACEMENTS, play
from tests.support.command import COMMAND
from tests.support.servers import AS_PUBLIC, PUBLIC, SECRET, api_server, running, wait_for
from tests.support.site import shop_site

SHOP = {
    "INTENTLY_PLACEMENTS": json.dumps(PLACEMENTS),
    "INTENTLY_URL_TEMPLATE": "/p/{item_id}",
    "INTENTLY_CURRENCY": "EUR",
    "INTENTLY_TRAIN_HOURS": "0",
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    books, truth = play(tmp_path_factory.mktemp("played"), 2000)
    with closing(books):
        books.settle()
    return books.settings.data, truth


@pytest.fixture(scope="module")
def api(played):
    with api_server(played[0], env=SHOP) as api:
        yield api


def placements(api):
    report = api.get("/v1/earnings").raise_for_status().json()
    return {one["placement"]: one for one in report["placements"]}


def test_the_figures_are_those_of_the_traffic(api, played):
    found = placements(api)
    for name, truth in played[1].items():
        # The simulator's own orders now and then follow a click too.
        assert {key: found[name][key] for key in truth} == truth | {
            "bought": pytest.approx(truth["bought"] + 10, abs=10)
        }
        assert sum(arm["clicks"] for arm in found[name]["test"]["arms"]) == truth["clicks"]
        assert sum(arm["visitors"] for arm in found[name]["test"]["arms"]) == 2000


def test_equal_arms_show_no_winner_and_a_planted_difference_is_found(api):
    equal, planted = (placements(api)[name]["test"] for name in ("equal", "planted"))
    assert equal["winner"] is None
    assert equal["verdict"] == "The difference between “b” and “a” is still noise."
    assert planted["winner"] == "tempting"
    assert "order more often" in planted["verdict"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"recommendation_ids": ["mine"]}, "recommendation_ids[0]"),
        ({"recommendation_ids": ["a" * 24 + "\n"]}, "recommendation_ids[0]"),
        ({"recommendation_ids": ["a" * 24] * 51}, "recommendation_ids"),
        ({}, "recommendation_ids"),
    ],
)
def test_a_bad_report_is_refused_by_its_field(api, body, field):
    refused = api.post("/v1/events/shown", json=body, headers=AS_PUBLIC)
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, field)


def test_earnings_need_the_secret_key_and_a_sensible_period(api):
    assert api.get("/v1/earnings", headers=AS_PUBLIC).status_code == 403
    assert api.post("/v1/events/shown", headers={"Authorization": "Bearer no"}).status_code == 401
    assert api.get("/v1/earnings?days=0").json()["errors"][0]["field"] == "days"
    assert len(api.get("/v1/earnings?days=3").json()["placements"][0]["days"]) <= 3


def test_a_click_in_a_browser_earns_the_servers_order_and_the_console_shows_it(
    api, played, browser
):
    script = (
        f'<script src="{api.base_url.join("/intently.js")}" data-key="{PUBLIC}"></script>'
        "<script>Intently.consent(true)</script>"
    )
    strip = '<intently-recommendations placement="trending" n="1"></intently-recommendations>'
    [item] = api.ids(n=1, placement="trending", at=1)
    with shop_site() as site, browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        site.publish(f"/p/{item}", script)
        page.goto(site.publish("/", script + strip))
        page.get_by_role("link").click()
        page.wait_for_url("**/p/*")
        with page.expect_response("**/v1/events?*"):
            page.evaluate("(item_id) => Intently.track('view', {item_id})", item)
        visitor = page.evaluate("Intently.visitorId()")
        api.track({"type": "purchase", "visitor_id": visitor, "item_id": item, "price": 12.5})

        env = os.environ | SHOP | {"INTENTLY_DRAIN_SECONDS": "0.5"}
        with running([*COMMAND, "worker", "--data", played[0]], env=env):
            figures = {"revenue": 12.5, "click_rate": 1}.items()
            wait_for(lambda: figures <= placements(api).get("trending", {}).items())

        page.goto(str(api.base_url.join("/console#earnings")))
        page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
        page.locator("input[type=password]").fill(SECRET)
        page.keyboard.press("Enter")
        row = page.get_by_role("row").filter(has_text="trending").get_by_role("cell")
        expect(row).to_have_text(["trending", "1", "1", "1", "100.0%", "100.0%", "€12.50"])
        for name in ("Click rate", "Conversion", "Revenue"):
            expect(page.get_by_role("img", name=name).locator("path")).to_have_count(3)
        planted, equal = (page.locator(".split", has_text=name) for name in ("planted", "equal"))
        expect(planted).to_contain_text("Winner: tempting")
        expect(equal).to_contain_text("is still noise")
        expect(equal.locator(".range")).to_have_count(8)
        assert errors == []
