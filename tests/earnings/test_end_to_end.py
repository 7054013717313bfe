"""Simulated traffic in a real service's data folder, seen through its route and its console."""

import csv
import json
import os
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.earnings.traffic import PLACEMENTS, play
from tests.support.command import COMMAND
from tests.support.people import add_person, sign_in
from tests.support.servers import AS_PUBLIC, PUBLIC, api_server, running, wait_for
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


def test_any_dates_can_be_asked_for_and_exported(api):
    day = api.get("/v1/earnings").json()["days"][2]
    dates = {"first_day": day["day"], "last_day": day["day"]}
    assert api.get("/v1/earnings", params=dates).json()["days"] == [day]
    exported = api.get("/v1/earnings.csv", params=dates | {"by": "product"})
    lines = list(csv.DictReader(exported.content.decode("utf-8-sig").splitlines()))
    assert sum(float(one["revenue"]) for one in lines) == pytest.approx(day["revenue"])
    backwards = api.get("/v1/earnings", params=dates | {"last_day": "2001-01-01"})
    assert (backwards.status_code, backwards.json()["errors"][0]["field"]) == (422, "first_day")


@pytest.mark.parametrize("name", ["refund", " Order Refunded"])
def test_a_page_cannot_send_a_refund(api, name):
    refund = {"type": name, "visitor_id": "anon_" + "a" * 32, "order_id": "1"}
    for path, body in (("events", refund), ("recommendations", {"events": [refund]})):
        refused = api.post(f"/v1/{path}", json=body, headers=AS_PUBLIC)
        assert (refused.status_code, "refund" in refused.text) == (403, True)
    assert api.track(refund)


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
        add_person(api, "vera", "viewer")
        sign_in(page, "vera")
        row = page.get_by_role("row").filter(has_text="trending").get_by_role("cell")
        figures = ["1", "100.0%", "€0.00", "€12.50"]
        expect(row).to_have_text(["trending", "1", "1", "1", "100.0%", *figures])
        for name in ("Click rate", "Conversion", "Revenue"):
            expect(page.get_by_role("img", name=name).locator("path")).to_have_count(3)
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.get_by_label("Period").select_option("Today")
        page.get_by_role("button", name="Product").press("Enter")
        expect(page.get_by_role("row").get_by_role("link")).to_contain_text([item])
        with page.expect_download() as download:
            page.get_by_role("button", name="Export CSV").press("Enter")
        assert download.value.path().read_text().endswith(",1,1,1.0,EUR,12.5,0.0\n")
        assert errors == []
