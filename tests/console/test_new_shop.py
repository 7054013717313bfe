"""A shop with no snapshot and no worker, on Redis, behind a proxy that gives it a prefix."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from intently.clock import now
from intently.core.fields import DAY
from intently.offline.archive.draining import drain
from intently.storage.database.erasures import erase
from tests.support.needs import program
from tests.support.people import PASSWORD, sign_in
from tests.support.servers import (
    AS_PUBLIC,
    PUBLIC,
    SECRET,
    api_server,
    free_port,
    redis_server,
    running,
    wait_for,
)
from tests.support.shop import event
from tests.support.storage import storage_at

MARKUP = '<img src=x onerror="document.title=1">'
ROUTES = [("GET", "setup"), ("GET", "checks"), ("GET", "progress")]
ROUTES += [("POST", name) for name in ("traffic", "profile", "list")]
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {
        listen 127.0.0.1:PORT;
        location /recs/ { proxy_pass SERVICE/; }
        location / { return 404; }
    }
}
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder, port, redis_port = tmp_path_factory.mktemp("new-shop"), free_port(), free_port()
    with ExitStack() as stack, ExitStack() as store:

        def start_redis():
            return store.enter_context(redis_server(folder, port=redis_port))

        env = {"INTENTLY_REDIS_URL": start_redis(), "INTENTLY_ROOT_PATH": "/recs"}
        storage = stack.enter_context(storage_at(folder / "data", env))
        api = stack.enter_context(api_server(folder / "data", env=env))
        config = NGINX.replace("PORT", str(port)).replace("SERVICE", str(api.base_url))
        (folder / "nginx.conf").write_text(config)
        command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        stack.enter_context(running(command, stdout=subprocess.DEVNULL))
        root = f"http://127.0.0.1:{port}/recs"
        wait_for(lambda: httpx.get(f"{root}/healthz", trust_env=False).is_success)
        yield SimpleNamespace(
            api=api, root=root, storage=storage, stop_redis=store.close, start_redis=start_redis
        )


@pytest.fixture(scope="module")
def page(shop, console_at):
    with console_at(f"{shop.root}/console/") as page:
        yield page


def go(page, panel):
    page.get_by_role("navigation").get_by_role("link", name=panel).click()


def tile(page, name):
    return page.get_by_role("group", name=name).locator(".figure")


def test_only_the_secret_key_opens_the_console_and_its_data(shop):
    with httpx.Client(base_url=shop.api.base_url, trust_env=False) as outsider:
        for method, path in [("GET", "/console"), *((m, f"/console/data/{n}") for m, n in ROUTES)]:
            assert outsider.request(method, path).json()["status"] == 401
            assert outsider.request(method, path, params={"key": SECRET}).status_code == 401
            assert outsider.request(method, path, headers=AS_PUBLIC).json()["status"] == 403
        signing_in = outsider.get("/console", headers={"Accept": "text/html"})
    opened = shop.api.get("/console")
    assert (signing_in.status_code, opened.status_code) == (401, 200)
    for page in (signing_in, opened):
        assert "Sign in" in page.text
        assert PUBLIC not in page.text
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_a_browser_keeps_the_files_of_this_version_and_of_no_other(shop):
    page = shop.api.get("/console")
    [named] = re.findall(r'<script type="module" src="(.+?)"', page.text)
    own, other = shop.api.get(f"/{named}"), shop.api.get("/console/files/0123/main.js")
    assert own.text == other.text
    assert "immutable" in own.headers["cache-control"]
    assert page.headers["cache-control"] == other.headers["cache-control"] == "no-store"


def test_bad_input_gets_a_problem_that_names_the_field(shop):
    for route, body, field in [
        ("profile", {"visitor_id": ""}, "visitor_id"),
        ("list", {"visitor_id": "a", "placement": "none"}, "placement"),
        ("list", {"visitor_id": "a", "events": [event("a", "view", "x")]}, "events"),
        ("traffic", {"people": ["a"] * 101}, "people"),
    ]:
        refused = shop.api.post(f"/console/data/{route}", json=body)
        assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, field)
    assert shop.api.get("/console/files/page.html").status_code == 404


def test_events_appear_as_text_and_outlast_a_drain_but_not_an_erasure(shop, page):
    page.get_by_label("Any other shop").check()
    tag = page.get_by_role("group", name="script tag")
    expect(tag).to_contain_text(f'{shop.root}/intently.js?key={PUBLIC}"')
    go(page, "Overview")
    expect(tile(page, "Last trained")).to_have_text("Never")

    shop.api.put("/v1/items", json=[{"item_id": "mug", "title": MARKUP}]).raise_for_status()
    old = now() - DAY
    shop.api.track(event(MARKUP, "view", "mug", timestamp=old), event(MARKUP, "search", MARKUP))
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(2)
    shop.api.track(event("leaver", "view", "mug"))
    expect(rows).to_contain_text(["leaver", f"search{MARKUP}{MARKUP}", f"view{MARKUP} mug{MARKUP}"])
    expect(tile(page, "Backlog")).to_have_text("3")
    expect(page.get_by_text("Check that the worker runs")).to_be_visible()

    # In a thread, since Playwright holds this one's event loop.
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(drain, shop.storage).result() == 3
    expect(tile(page, "Backlog")).to_have_text("0")
    expect(tile(page, "Archive")).to_have_text("3")
    expect(rows).to_have_count(3)
    erase(shop.storage, {"leaver": now()})
    expect(rows).to_have_count(2)

    rows.first.get_by_role("button").click()
    expect(page.get_by_role("region", name="Latest events")).to_contain_text(MARKUP.lower())
    expect(page.get_by_role("region", name="Items, by interest")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Lists")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    go(page, "Overview")
    expect(page.get_by_text("The latest event came at")).to_be_visible()


def test_a_replay_is_refused_with_its_reason_or_queued_and_cancelled(page):
    go(page, "Replays")
    page.get_by_label("Strategies").fill("best")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("strategies[0]")
    page.get_by_label("Strategies").fill("poprank")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("tbody .badge")).to_have_text("cancelled")


def test_a_replay_is_queued_once_however_it_is_pressed_and_its_row_says_what_it_is(shop, page):
    def under_way():
        return [one for one in shop.api.get("/v1/replays").json()["replays"] if not one["ended_at"]]

    go(page, "Replays")
    log = {"name": f"{MARKUP}.csv", "mimeType": "text/csv", "buffer": b"a,b"}
    page.get_by_label("Log files").set_input_files(log)
    page.get_by_label("Strategies").fill("auto, ease")
    start = page.get_by_role("button", name="Start replay")
    start.dblclick(delay=100)
    expect(page.locator("tbody tr").first).to_contain_text(".csvtimeline · auto, ease")
    expect(start).to_be_enabled()
    start.press("Enter")
    expect(page.get_by_role("status")).to_have_text("This replay is already under way.")
    assert len(under_way()) == 1

    page.get_by_label("Log files").set_input_files([])
    page.get_by_label("Cut, in UTC").fill("2024-03-01T10:30")
    page.get_by_label("Max cases").fill("500")
    page.get_by_label("Time zone").fill("Berlin")
    start.click()
    expect(page.get_by_role("alert")).to_contain_text("Time zone: name a zone")
    page.get_by_label("Time zone").fill("Europe/Berlin")
    start.click()
    expect(page.locator("td.subject").first).to_have_text(
        'The archivetimeline · auto, easetimezone: "Europe/Berlin", '
        'cut: "2024-03-01T10:30:00.000Z", max_cases: 500'
    )
    assert page.locator("img").count() == 0


def test_the_second_click_of_a_double_click_starts_nothing(shop, page):
    """Even after the first click's action has finished, as it has on a quick service."""
    go(page, "Replays")
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_have_count(2)
    cancel.first.click()
    expect(cancel).to_have_count(1)
    cancel.hover()
    sent = len([url for url in page.requested if "/v1/replays/" in url])
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    go(page, "Checks")
    expect(page.get_by_text("No checks yet")).to_be_visible()
    assert len([url for url in page.requested if "/v1/replays/" in url]) == sent


def test_the_root_leads_to_the_console_with_or_without_the_proxy(shop):
    with httpx.Client(follow_redirects=True, trust_env=False) as outsider:
        direct = shop.api.base_url
        for start in (f"{shop.root}/", *map(direct.join, ("/", "/recs", "/recs/"))):
            reached = outsider.get(start, headers={"Accept": "text/html"})
            assert (reached.url.path, "Sign in" in reached.text) == ("/recs/console", True)
            assert reached.url.port == httpx.URL(start).port
    assert shop.api.get("/nothing").json()["status"] == 404


def test_the_api_can_be_tried_at_docs_behind_the_proxy_with_no_other_host(shop, browser):
    with browser.new_context() as context:
        page, requested = context.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{shop.root}/docs")
        page.get_by_text("/healthz", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/healthz") as answer:
            page.get_by_role("button", name="Execute").click()
        assert (answer.value.url, answer.value.status) == (f"{shop.root}/healthz", 200)
        expect(page.locator(".opblock-summary").first).to_have_css("display", "flex")
    assert [url for url in requested if not url.startswith((shop.root, "data:"))] == []


def test_an_id_that_reads_as_another_path_erases_nothing(shop, page):
    shop.api.put("/v1/items", json=[{"item_id": "mug"}]).raise_for_status()
    go(page, "Visitors")
    page.get_by_label("Visitor or customer id").fill("../items/mug")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Erase").click()
    expect(page.get_by_role("alert")).to_contain_text("another path")
    assert shop.api.get("/v1/items/mug").status_code == 200


def test_it_works_while_redis_is_down_and_notices_its_return(shop, page):
    shop.stop_redis()
    go(page, "Visitors")
    page.get_by_label("Visitor or customer id").fill("someone")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Profile")).to_contain_text("The store is down")
    expect(page.get_by_role("region", name="Lists")).to_contain_text("without the store")
    go(page, "Overview")
    expect(tile(page, "Store")).to_have_text("Down")
    shop.start_redis()
    expect(tile(page, "Store")).to_have_text("Answering")


def test_the_key_stays_in_the_tab_until_signing_out(shop, page):
    page.reload()
    expect(page.get_by_role("navigation")).to_be_visible()
    assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Secret key").fill(PUBLIC)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("secret key")
    assert page.evaluate("sessionStorage.length") == 0
    page.get_by_label("Secret key").fill(SECRET)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()
    assert [url for url in page.requested if SECRET in url or not url.startswith(shop.root)] == []


def test_the_secret_key_makes_the_first_admin(shop, page):
    go(page, "People")
    form = page.get_by_role("region", name="Make the first admin")
    form.get_by_label("Name").fill("Anna")
    form.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="Anna")).to_contain_text("Admin")
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, "anna")
    expect(page.locator("#me")).to_contain_text("Anna")
    assert {cookie["path"] for cookie in page.context.cookies()} == {"/recs"}
