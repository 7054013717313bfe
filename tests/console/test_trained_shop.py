"""A shop with a worker and two snapshots. The later one learned from a bot, since undone."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import polars as pl
import pytest
from playwright.sync_api import expect

from intently.offline.archive.archive import Archive
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.offline.worker.tasks import run_task
from tests.support.servers import api_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import install
from tests.support.storage import storage_at

BOT = "crawler (old)"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    data = tmp_path_factory.mktemp("trained-shop")
    first = install(data)
    crawl = [event(BOT, "view", "mug-0", timestamp=1_690_000_000 + at) for at in range(1100)]
    crawl.append(event("seeker", "search", "Red Mug", timestamp=1_690_000_000))
    pl.DataFrame(crawl, infer_schema_length=None).write_csv(data / "crawl.csv")
    order = "timestamp,email,order_id,item_id\n2023-07-01T10:00:00Z,ann@shop.test,1001,bag-2\n"
    (data / "orders.csv").write_text(order)
    with storage_at(data) as storage:
        import_files(storage, [data / "crawl.csv", data / "orders.csv"], None, silent)
        second = train_and_publish(storage, silent)[0]
        with Archive(storage).writing() as change:
            change.undo(2)
        with api_server(data, worker=True) as api:
            yield SimpleNamespace(api=api, data=data, storage=storage, first=first, second=second)


@pytest.fixture(scope="module")
def page(shop, request):
    # The shop comes first: it trains with `asyncio.run`, which Playwright would prevent.
    with request.getfixturevalue("console_at")(f"{shop.api.base_url}/console") as page:
        yield page


def go(page, panel):
    if (menu := page.get_by_role("button", name="Menu")).is_visible():
        menu.click()
    page.get_by_role("navigation").get_by_role("link", name=panel).click()


def look_up(page, person):
    go(page, "Visitors")
    page.get_by_label("Visitor or customer id").fill(person)
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Profile")).to_contain_text(person)


def rows(page, region):
    return page.get_by_role("region", name=region).locator("tbody tr")


def test_a_visitor_has_their_history_and_the_lists_that_the_api_gives(shop, page):
    shop.api.track(event("customer-1", "cart", "hat-5"))
    look_up(page, "customer-1")
    expect(rows(page, "Latest events")).to_have_count(4)
    expect(rows(page, "Latest events").first).to_contain_text("cartHat 5")
    expect(rows(page, "Items, by interest")).to_have_text(
        ["Hat 5 hat-5 in cart00", "Mug 1 mug-1 11", "Mug 0 mug-0 10"]
    )
    for label, choice, query in [
        ("Strategy", "poprank", {"strategy": "poprank"}),
        ("Placement", "similar", {"strategy": "poprank", "placement": "similar"}),
    ]:
        page.get_by_role("combobox", name=label).first.select_option(choice)
        query["item_ids"] = ["hat-5"] if "placement" in query else None
        items = shop.api.ask(visitor_id="customer-1", explain=True, **query)["items"]
        assert len(items) == 10
        expected = [one["item_id"] + one["reason"]["text"] for one in items]
        expect(rows(page, "Lists")).to_contain_text(expected)

    look_up(page, "seeker")
    expect(rows(page, "Latest events")).to_contain_text([re.compile("search(red mug|mug red)")])


def test_the_search_placement_asks_for_a_query_which_stays_text(page):
    look_up(page, "customer-1")
    expect(page.get_by_label("Query")).to_be_hidden()
    page.get_by_role("combobox", name="Placement").first.select_option("search")
    expect(page.get_by_text("Type a query")).to_be_visible()
    page.get_by_label("Query").fill("<i>bags</i>")
    page.keyboard.press("Enter")
    expect(rows(page, "Lists")).to_contain_text([re.compile("Bag.*<i>bags</i>")] * 6)
    page.get_by_label("Query").fill("xylophone")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing on sale matches")).to_be_visible()


def test_an_address_finds_what_was_imported_under_it_and_what_was_sent(shop, page):
    look_up(page, "Ann@Shop.test")
    expect(rows(page, "Latest events")).to_contain_text(["purchaseBag 2"])
    page.get_by_role("combobox", name="Placement").first.select_option("buy_again")
    expect(rows(page, "Lists")).to_contain_text(["Bag 2"])

    shop.api.track(event("ann@shop.test", "view", "hat-1"))
    look_up(page, "ann@shop.test")
    expect(rows(page, "Latest events")).to_contain_text(["viewHat 1", "purchaseBag 2"])
    assert len(shop.api.get("/v1/visitors/ann@shop.test").json()["events"]) == 2


def test_a_late_reply_never_replaces_the_next_look_up(page):
    held, profile = [], page.get_by_role("region", name="Profile")
    look_up(page, "leaver")
    page.route("**/v1/visitors/leaver", lambda route: held.append(route))
    page.get_by_role("button", name="Erase").click()
    with page.expect_request("**/v1/visitors/leaver"):
        page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    page.route(
        "**/data/profile",
        lambda one: held.append(one) if "customer-3" in one.request.post_data else one.continue_(),
    )
    page.get_by_label("Visitor or customer id").fill("customer-3")
    with page.expect_request("**/data/profile"):
        page.keyboard.press("Enter")
    look_up(page, "customer-4")

    page.get_by_role("button", name="Export").focus()
    erasure, earlier_look = held
    with page.expect_response("**/data/profile"):
        earlier_look.continue_()
    erasure.continue_()
    expect(page.get_by_role("status")).to_have_text("Erased leaver.")
    assert profile.get_by_role("heading").all_inner_texts() == ["customer-4"]
    expect(page.get_by_role("button", name="Export")).to_be_focused()
    page.unroute_all()


def test_a_look_is_not_counted_as_a_served_list(shop, page):
    look = {"visitor_id": "customer-2", "placement": "buy_again"}
    assert shop.api.post("/console/data/list", json=look).json()["items"]
    shop.api.ask(placement="trending")

    def counted():
        run_task(shop.storage, "credit")
        report = shop.api.get("/v1/earnings").json()
        return {one["placement"] for one in report["placements"] if one["served"]}

    with ThreadPoolExecutor(1) as pool:  # Playwright holds this thread's event loop
        wait_for(lambda: "trending" in pool.submit(counted).result())
        assert "buy_again" not in pool.submit(counted).result()
    go(page, "Earnings")
    expect(page.get_by_role("main")).to_contain_text(re.compile("Export CSV.*trending"))


def test_earnings_show_a_new_list_without_a_reload(shop, page):
    go(page, "Earnings")
    placements = page.get_by_role("group", name="Earnings by placement")
    expect(placements).not_to_contain_text("recently_viewed")
    shop.api.ask(visitor_id="customer-1", placement="recently_viewed")

    def counted():
        run_task(shop.storage, "credit")
        return "recently_viewed" in shop.api.get("/v1/earnings").text

    with ThreadPoolExecutor(1) as pool:
        wait_for(lambda: pool.submit(counted).result())
    expect(placements).to_contain_text("recently_viewed")


def test_an_erased_person_leaves_the_profile_the_events_and_the_checks(shop, page):
    def named_in(path):
        return BOT in shop.api.get(path).text

    shop.api.track(event(BOT, "view", "bag-1"), event("bystander", "view", "bag-1"))
    assert named_in("/v1/snapshots")
    assert named_in("/console/data/checks")
    go(page, "Overview")
    page.get_by_role("button", name=BOT).click()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Export").click()
    assert json.loads(saving.value.path().read_text())["events"][-1]["item_id"] == "bag-1"

    page.get_by_role("button", name="Erase").click()
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    expect(page.get_by_role("region", name="Profile")).to_contain_text("No profile has this id")
    assert not named_in("/v1/snapshots")
    assert not named_in("/console/data/checks")
    traffic = shop.api.post("/console/data/traffic", json={"people": [BOT, "bystander"]}).json()
    assert list(traffic["erased"]) == [BOT]
    assert {BOT, "bystander"} & {one["visitor_id"] for one in traffic["events"]} == {"bystander"}


def test_a_rollback_by_keyboard_holds_until_the_latest_is_promoted(shop, page):
    go(page, "Snapshots")
    page.get_by_role("button", name="Roll back").press("Enter")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("button", name="Roll back")).to_be_focused()
    assert not shop.api.get("/v1/snapshots").json()["held"]
    expect(page.get_by_role("button", name="Roll back")).to_be_enabled()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Rolled back.")).to_be_visible()
    wait_for(lambda: shop.api.get("/readyz").json()["snapshot"] == shop.first)

    page.get_by_role("button", name="Promote").click()
    page.get_by_role("dialog").get_by_role("button", name="Promote").click()
    expect(page.get_by_text("Rolled back.")).to_have_count(0)
    wait_for(lambda: shop.api.get("/readyz").json()["snapshot"] == shop.second)


def test_a_refused_training_shows_its_reason_and_its_checks(shop, page):
    go(page, "Checks")
    expect(page.get_by_role("main")).to_contain_text(f"It made snapshot {shop.second}")
    go(page, "Snapshots")
    page.get_by_role("button", name="Train now").dblclick(delay=100)
    expect(rows(page, "Trainings")).to_contain_text("The new snapshot was refused")
    expect(rows(page, "Trainings")).to_contain_text("with the button Train anyway.")
    [training] = shop.api.get("/v1/trainings").json()["trainings"]
    assert training["error"].endswith("train with `force=true`.")
    expect(page.get_by_role("button", name="Train anyway")).to_be_visible()
    go(page, "Overview")
    expect(page.get_by_text("The latest training failed")).to_be_visible()
    go(page, "Checks")
    expect(page.get_by_role("main")).to_contain_text("It left no snapshot")
    expect(page.get_by_role("row", name="bot_like_visitors").locator(".badge")).to_have_text("ok")
    expect(page.get_by_role("main").locator("code", has_text="auto").first).to_be_visible()
    for panel in ("Checks", "Snapshots"):
        go(page, panel)
        expect(page.locator("h1")).to_have_text(panel)
        expect(page.locator("tbody").first).to_be_visible()
        assert "`" not in page.get_by_role("main").inner_text()


def test_an_uploaded_log_is_replayed_and_its_report_read_in_a_frame(shop, page):
    go(page, "Replays")
    page.get_by_label("Strategies").fill("poprank")
    page.get_by_label("Log files").set_input_files(shop.data / "files" / "events.csv")
    page.get_by_label("Known events").fill("2,000")
    page.get_by_role("button", name="Start replay").click()
    expect(page.get_by_text("Known events: give whole numbers")).to_be_visible()
    page.get_by_label("Known events").fill("0, 50, all")
    page.get_by_role("button", name="Start replay").click()
    expect(page.locator("tbody .badge")).to_have_text(re.compile("done|failed"))
    page.get_by_role("link", name="Read report").click()
    report = page.frame_locator("iframe")
    expect(report.locator("h1")).to_have_text("This log is too small to compare strategies.")
    expect(report.locator("body")).to_contain_text("poprank")
    expect(report.locator("body")).to_contain_text("All targets (50 known events)")
    expect(report.locator("body")).to_have_css("margin", "0px")  # its own styles apply


def test_following_each_errors_advice_in_the_form_gets_a_foreign_log_replayed(shop, page):
    lines = ["timestamp,visitor_id,type,Größe Nr"] + [
        f"0{day}/03/2024 10:0{minute},v{day},{kind},mug-{day % 2}"
        for day in range(1, 10)
        for minute, kind in enumerate(("angeguckt", "erworben"))
    ]
    log = {"name": "März.csv", "mimeType": "text/csv", "buffer": "\n".join(lines).encode("cp850")}
    go(page, "Replays")
    page.get_by_label("Strategies").fill("recent")
    page.get_by_label("Log files").set_input_files(log)
    page.get_by_label("Encoding").fill("cp850")
    latest = rows(page, "Latest replays").first

    def fails_with(advice):
        page.get_by_role("button", name="Start replay").click()
        expect(latest).to_contain_text(advice)
        assert not re.search("--|`|reading", latest.inner_text())

    fails_with("item_id=NAME under Columns")
    page.get_by_label("Columns").fill("item_id = Größe Nr")
    page.get_by_label("Event types").fill("angeguckt=view\nerworben=purchase\n")
    fails_with("day-first under Date order or month-first under Date order")
    [failed] = shop.api.get("/v1/replays?limit=1").json()["replays"]
    assert '`{"reading": {"dates": "day-first"}}`' in failed["error"]
    page.get_by_label("Date order").select_option("day-first")
    page.get_by_role("button", name="Start replay").click()
    expect(latest).to_contain_text(re.compile('März.csv.*"day-first".*Read report'))


def test_no_panel_is_wider_than_a_phone(shop, page):
    shop.api.track(event("v" * 256, "search", "w" * 1000))
    page.set_viewport_size({"width": 360, "height": 700})
    for panel, sign in [
        ("Checks", "tbody"),
        ("Snapshots", "tbody"),
        ("Replays", "form"),
        ("Earnings", "select"),
        ("Overview", "tbody"),
    ]:
        go(page, panel)
        expect(page.locator("h1")).to_have_text(panel)
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, panel
    page.get_by_role("button", name="v" * 256).click()
    expect(rows(page, "Lists").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
