"""A merchandiser's week in the console, on a made-up shop in Berlin, from a desk in New York.

The days build on each other. Each is checked against the lists that the shop then gets.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from intently.offline.worker.tasks import run_task
from tests.support.people import add_person, sign_in
from tests.support.servers import api_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import ITEMS, install
from tests.support.storage import storage_at

MARKUP = '<img src=x onerror="document.title=1">'
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 360, "height": 700}
SETTINGS = 'timezone = "Europe/Berlin"\ncurrency = "EUR"\n[placements.from_file]\nn = 3\n'
ACME = {item["item_id"] for item in ITEMS if item["brand"] == "Acme"}


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """The shop's own host, which is not the console's."""
    folder = tmp_path_factory.mktemp("pictures")
    (folder / "a.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def shop(tmp_path_factory, pictures):
    data = tmp_path_factory.mktemp("week")
    install(data)
    (data / "intently.toml").write_text(SETTINGS)
    with storage_at(data) as storage, api_server(data, worker=True) as api:
        items = [item | {"image_url": f"{pictures}/a.svg"} for item in ITEMS]
        items.append({"item_id": "brush", "title": "Brush", "category": "care", "price": 4})
        items.append({"item_id": "odd/1", "title": f"Teapot {MARKUP}", "available": False})
        api.put("/v1/items", json=items).raise_for_status()
        add_person(api, "mia", "merchandiser")
        add_person(api, "vic", "viewer")
        yield SimpleNamespace(api=api, storage=storage)


@pytest.fixture(scope="module")
def opened(shop, request):
    # The shop comes first: it trains with `asyncio.run`, which Playwright would prevent.
    return partial(request.getfixturevalue("console_at"), f"{shop.api.base_url}/console")


@pytest.fixture(scope="module")
def page(opened):
    with opened(
        partial(sign_in, name="mia"), viewport=DESKTOP, timezone_id="America/New_York"
    ) as page:
        yield page


def go(page, panel):
    if (menu := page.get_by_role("button", name="Menu")).is_visible():
        menu.click()
    page.get_by_role("navigation").get_by_role("link", name=panel).click()
    expect(page.locator("#main h1")).to_have_text(panel)


def new_rule(page, name, action):
    go(page, "Rules")
    page.get_by_role("link", name="New rule").first.click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("radio", name=action).check()


def pick(field, typed):
    field.fill(typed)
    field.press("Enter")
    expect(field).to_have_value("")


def part(page, name):
    return page.get_by_role("group", name=name, exact=True)


def cards(page, name):
    return page.get_by_role("list", name=name, exact=True).get_by_role("listitem")


def shown(page, name):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return [card.get_attribute("data-item") for card in cards(page, name).all()]


def save(page):
    page.get_by_role("button", name="Save and publish").click()
    expect(page.get_by_role("alert")).to_contain_text("Saved")


def tab_to(page, target):
    """Fails if the keyboard cannot reach it, or if its focus cannot be seen."""
    target.wait_for()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("node => node === document.activeElement"):
            return expect(target).to_have_css("outline-style", "solid")
    pytest.fail("Tab never reached it")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_monday_a_brand_is_excluded_everywhere_by_keyboard_alone(shop, page):
    before = shop.api.ids(placement="for_you")
    assert ACME & set(before)
    page.get_by_role("button", name="Skip to the content").focus()
    tab_to(page, page.get_by_role("navigation").get_by_role("link", name="Rules"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("No rules yet")).to_be_visible()
    tab_to(page, page.get_by_role("link", name="New rule").first)
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_label("Values of brand"))
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(
        ["Acme9 items", "Borg9 items"]
    )
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")

    expect(cards(page, "Now").filter(has_text="Mug 1")).to_contain_text("Removed by Exclude Acme")
    drafted = shown(page, "With the draft")
    assert shown(page, "Now") == before == shop.api.ids(placement="for_you")
    tab_to(page, page.get_by_role("button", name="Save and publish"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="Exclude Acme")).to_contain_text(
        re.compile("brand is Acme.*Active.*Everywhere.*mia")
    )
    assert shop.api.ids(placement="for_you") == drafted
    for placement in ("for_you", "trending", "from_file"):
        assert not ACME & set(shop.api.ids(placement=placement))


def test_tuesday_a_campaign_is_dated_on_the_shops_clock_and_replayed(shop, page):
    new_rule(page, "Spring", "Boost")
    page.get_by_role("button", name="Save and publish").click()
    expect(page.get_by_label("Values of brand")).to_be_focused()
    expect(part(page, "Which items")).to_contain_text("Choose a value")
    page.get_by_role("button", name="Remove the condition").click()
    part(page, "Which items").get_by_role("button", name="“or” group").click()
    hats, dear = part(page, "Alternative").all()
    hats.get_by_label("Attribute").select_option("category")
    pick(hats.get_by_label("Values of category"), "ha")
    dear.get_by_label("Attribute").select_option("price")
    dear.get_by_label("At least").fill("14")
    page.get_by_label("Factor").fill("10")
    page.get_by_label("Everywhere").uncheck()
    page.get_by_role("checkbox", name="trending").check()
    page.get_by_label("Starts").fill("2090-03-08T00:00")
    page.get_by_label("Ends").fill("2090-03-01T00:00")
    expect(page.locator("[data-field=ends]")).to_contain_text("The end must be after the start.")
    page.get_by_label("Ends").fill("2090-07-01T00:00")
    expect(cards(page, "With the draft").filter(has_text="Hat 0")).to_contain_text(
        re.compile(r"(↑ was \d+|New here)Boosted by Spring")
    )

    page.reload()  # a slip
    expect(page.get_by_text("This is your unsaved draft")).to_be_visible()
    expect(page.get_by_label("At least")).to_have_value("14")
    page.get_by_role("button", name="Replay on the archive").click()
    expect(part(page, "Lists changed").locator(".figure")).to_have_text(re.compile(r"^[1-9]"))
    before = shop.api.ids(placement="trending")
    save(page)
    expect(page.get_by_role("row", name="Spring")).to_contain_text(
        re.compile("Scheduled.*trending.*8 Mar 2090, 00:00 to 1 Jul 2090, 00:00")
    )
    rule = shop.api.get("/v1/rules/Spring").json()
    assert (rule["starts"], rule["ends"]) == ("2090-03-07T23:00:00Z", "2090-06-30T22:00:00Z")
    assert rule["filter"] == {"$or": [{"category": {"in": ["hat"]}}, {"price": {"min": 14}}]}
    assert shop.api.ids(placement="trending") == before


def test_wednesday_a_brush_is_pinned_on_mugs_and_a_missing_item_explained(shop, page):
    new_rule(page, "Brush on mugs", "Pin")
    pick(page.get_by_label("Product", exact=True), "brush")
    page.get_by_label("Everywhere").uncheck()
    page.get_by_role("checkbox", name="similar").check()
    pages = part(page, "On which pages")
    pages.get_by_role("button", name="Add a condition").click()
    pages.get_by_label("Attribute").select_option("category")
    pick(pages.get_by_label("Values of category"), "mug")
    expect(page.get_by_text("Showing an example: Mug")).to_be_visible()
    expect(cards(page, "With the draft").first).to_contain_text("Pinned by Brush on mugs")
    pick(page.get_by_label("On the page of"), "bag-0")
    expect(page.get_by_text("The draft changes nothing")).to_be_visible()
    pick(page.get_by_label("Why is this item not here?"), "bag-1")
    expect(page.locator(".notice", has_text="Bag 1:")).to_contain_text("Exclude Acme")
    save(page)
    assert shop.api.ids(placement="similar", item_ids=["mug-2"])[0] == "brush"
    assert shop.api.ids(placement="similar", item_ids=["bag-0"])[0] != "brush"


def test_thursday_a_placement_is_tried_on_made_up_clicks_and_a_real_visitor(shop, page):
    go(page, "Placements")
    expect(page.get_by_role("row", name="from_file")).to_contain_text("Set by the file")
    page.get_by_role("link", name="from_file").click()
    expect(page.get_by_label("Length")).to_be_disabled()
    go(page, "Placements")
    page.get_by_role("link", name="New placement").click()
    page.get_by_label("Shows").select_option("recently_viewed")
    page.get_by_label("For", exact=True).select_option("made_up")
    pick(page.get_by_label("Viewed", exact=True), "hat-2")
    expect(cards(page, "With the draft")).to_contain_text(["Hat 2"])
    with page.expect_response(lambda one: "random_visitor" in (one.request.post_data or "")) as got:
        page.get_by_label("For", exact=True).select_option("real")
    expect(page.locator(".seen").first).to_be_visible()
    assert "customer-" not in got.value.text() + page.content()

    page.get_by_label("Shows").select_option("similar")
    page.get_by_label("Length").fill("2")
    page.get_by_role("button", name="Add a condition").click()
    page.get_by_label("Attribute", exact=True).select_option("category")
    page.get_by_label("Comparison").select_option("same")
    page.get_by_label("Name", exact=True).fill("trending")
    page.get_by_role("button", name="Save and publish").click()
    expect(page.locator("[data-field=name]")).to_contain_text("already a placement")
    page.get_by_label("Name", exact=True).fill("more_like_it")
    save(page)
    listed = shop.api.ids(placement="more_like_it", item_ids=["hat-0"])
    assert sorted(listed) == ["hat-2", "hat-4"]


def test_friday_the_exclusion_is_undone_and_the_catalog_finds_any_item(shop, page):
    go(page, "Catalog")
    page.get_by_label("Find an item").fill("teapot")
    expect(cards(page, "Items")).to_have_text([re.compile(f"{re.escape(MARKUP)}.*Unavailable")])
    cards(page, "Items").get_by_role("link").click()
    expect(page.get_by_role("region", name="Fields")).to_contain_text("odd/1")
    go(page, "Catalog")
    page.get_by_label("Find an item").fill("mug-1")
    page.get_by_role("link", name="Mug 1").click()
    expect(part(page, "Views").locator(".figure")).to_have_text("17")
    expect(page.get_by_role("region", name="Rules that concern it")).to_contain_text("Exclude Acme")
    expect(cards(page, "similar").first).to_contain_text("Pinned by Brush on mugs")
    assert shown(page, "similar") == shop.api.ids(placement="similar", item_ids=["mug-1"])
    expect(page.locator(".portrait img")).to_have_js_property("naturalWidth", 9)

    go(page, "History")
    page.get_by_role("button", name="Undo: Saved the rule Exclude Acme").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(page.locator("tbody tr").first).to_contain_text(re.compile("mia.*Deleted.*Exclude Acme"))
    assert ACME & set(shop.api.ids(placement="trending"))


def test_saturday_on_a_phone_a_rule_is_paused_an_experiment_started_and_earnings_read(shop, page):
    page.set_viewport_size(PHONE)
    expect(page.get_by_role("navigation")).to_be_hidden()
    go(page, "Rules")
    page.get_by_role("button", name="Turn off Brush on mugs").click()
    expect(page.get_by_role("row", name="Brush on mugs").locator(".badge")).to_have_text("Off")
    assert shop.api.ids(placement="similar", item_ids=["mug-2"])[0] != "brush"
    page.get_by_role("alert").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("row", name="Brush on mugs").locator(".badge")).to_have_text("Active")
    assert fits(page)
    page.get_by_role("link", name="Spring").click()
    expect(cards(page, "With the draft").first).to_be_visible()
    assert fits(page)

    go(page, "Placements")
    page.get_by_role("link", name="for_you").click()
    page.get_by_role("link", name="Start an experiment").click()
    page.get_by_role("button", name="Start the experiment").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    assert fits(page)
    arms = {shop.api.ask(visitor_id=f"guest-{number}")["arm"] for number in range(30)}
    assert arms == {"current", "no list"}
    go(page, "Placements")
    expect(page.get_by_role("row", name="for_you")).to_contain_text("In an experiment")
    assert fits(page)

    served = shop.api.ask(placement="similar", item_ids=["mug-2"], visitor_id="ann")
    shop.api.track(
        event("ann", "view", "brush", recommendation_id=served["recommendation_id"]),
        event("ann", "purchase", "brush", price=4, order_id="1"),
    )

    def credited():
        for task in ("drain", "credit"):
            run_task(shop.storage, task)
        return any(one["revenue"] for one in shop.api.get("/v1/earnings").json()["rules"])

    with ThreadPoolExecutor(1) as pool:  # Playwright holds this thread's event loop
        wait_for(lambda: pool.submit(credited).result())
    go(page, "Earnings")
    part(page, "Show earnings by").get_by_role("button", name="Rule").click()
    expect(page.get_by_role("row", name="Brush on mugs")).to_contain_text("€4.00")
    assert fits(page)
    for panel, sign in (("History", "tbody"), ("Catalog", ".product"), ("Overview", ".tiles")):
        go(page, panel)
        expect(page.locator(sign).first).to_be_visible()
        assert fits(page), panel
    page.set_viewport_size(DESKTOP)


def test_a_colleagues_change_is_not_overwritten_unseen(shop, page):
    go(page, "Rules")
    page.get_by_role("link", name="Spring").click()
    page.get_by_label("Factor").fill("3")
    rule = shop.api.get("/v1/rules/Spring").json()
    shop.api.put("/v1/rules/Spring", json=rule | {"factor": 5}).raise_for_status()
    page.get_by_role("button", name="Save and publish").click()
    page.get_by_role("button", name="Reload, and keep my draft").click()
    expect(page.get_by_text("secret key has changed this rule since you began")).to_be_visible()
    save(page)
    saved = shop.api.get("/v1/rules/Spring").json()
    assert [saved[key] for key in ("factor", "starts", "ends")] == [3, rule["starts"], rule["ends"]]


def test_a_draft_outlives_the_rule_that_a_colleague_deletes(shop, page):
    page.get_by_role("link", name="Spring").click()
    page.get_by_label("Factor").fill("7")
    shop.api.delete("/v1/rules/Spring").raise_for_status()
    page.reload()
    page.get_by_role("button", name="Go on with my draft").click()
    save(page)
    assert shop.api.get("/v1/rules/Spring").json()["factor"] == 7


def test_the_forms_keep_every_key_of_what_they_open(shop, page):
    either = {"$or": [{"brand": {"not": ["Acme"]}}, {"category": {"same": False}}]}
    some = {"price": {"min": 1, "max": 99, "not": [12]}, "item_id": ["mug-0", "hat-0"], **either}
    options = {"k": 5, "weights": {"buy": 2}, "priority": [["buy"], ["cart", "view"]], "p": 1}
    options |= {"features": ["brand"], "profile": "history", "domain": "buy", "d_rec": "buy"}
    rules = {
        "exclude": [{"filter": {"category": "bag"}}],
        "boost": [{"filter": some, "factor": 0.5}],
        "pin": [{"item_id": "brush", "position": 2}],
        "reserve": [{"filter": {"brand": "Borg"}, "places": 1}],
        "at_most": {"brand": 3},
    }
    placement = {"base": "cart", "strategy": "fch*+fm", "options": options, "n": 4, "max_seen": 0}
    placement |= {"fill": False, "explore": False, "filter": some, "rules": rules}
    for kind, name, body in [
        ("placements", "all_keys", placement),
        ("rules", "own brand/ü", {"action": "reserve", "filter": some, "places": 2}),
        ("rules", MARKUP, {"action": "at_most", "attribute": "brand", "places": 3, "when": {}}),
    ]:
        before = shop.api.put(f"/v1/{kind}/{name}", json=body).raise_for_status().json()
        go(page, kind.title())
        page.get_by_role("link", name=name).click()
        page.get_by_label("Switched on").uncheck()
        save(page)
        after = shop.api.get(f"/v1/{kind}/{name}").json()
        changed = {key for key in before | after if before.get(key) != after.get(key)}
        assert changed == {"enabled", "author", "changed_at", "version"} | {"status"} & {*before}


def test_a_viewer_sees_everything_and_can_change_nothing(opened):
    with opened(partial(sign_in, name="vic"), viewport=DESKTOP, color_scheme="dark") as page:
        main = page.locator("#main")
        for panel in ("History", "Placements", "Rules"):
            go(page, panel)
            expect(main.locator("tbody")).to_be_visible()
            expect(main.locator("button:visible, a.button")).to_have_count(0)
        page.get_by_role("link", name="Brush on mugs").click()
        expect(cards(page, "Now").first).to_contain_text("Pinned by Brush on mugs")
        expect(page.get_by_label("Place", exact=True)).to_be_disabled()
        expect(main.locator("form :is(input, select, button):enabled")).to_have_count(0)
        expect(page.locator("html")).to_have_css("background-color", "rgb(19, 23, 24)")
