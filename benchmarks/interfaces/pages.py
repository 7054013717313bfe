"""The console and the script in Chromium, over a line with a 40 ms round trip and 20 Mbit/s."""

from contextlib import contextmanager
from statistics import median

from tests.support.browser import chromium
from tests.support.servers import PUBLIC, SECRET, api_server
from tests.support.site import shop_site

LINE = {"offline": False, "latency": 40, "downloadThroughput": 2.5e6, "uploadThroughput": 1e6}
PANELS = "start overview placements rules catalog history experiments earnings checks snapshots"
STRIPS = "bought_together", "similar", "for_you"
# Milliseconds from a mark to the last answer. An editor waits for a pause in typing before it asks.
_SINCE = """mark => Math.max(mark, ...performance.getEntriesByType("resource")
    .map(one => one.responseEnd)) - mark"""
_QUIET_MS = 500


@contextmanager
def _tab():
    with chromium() as browser, browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(300_000)
        page.waiting, page.asked = set(), []
        page.on("request", lambda one: (page.waiting.add(one), page.asked.append(one)))
        for end in "requestfinished", "requestfailed":
            page.on(end, lambda one: page.waiting.discard(one))
        session = context.new_cdp_session(page)
        session.send("Network.enable")
        session.send("Network.emulateNetworkConditions", LINE)
        yield page


def _settled(page, mark=0):
    """Seconds from the mark until the page stopped asking for things."""
    asked = None
    while page.waiting or asked != len(page.asked):
        asked = len(page.asked)
        page.wait_for_timeout(_QUIET_MS)
    assert not page.get_by_role("button", name="Try again").count()
    return page.evaluate(_SINCE, mark) / 1000


def console(data, views):
    item = views[0]["item_id"]
    with api_server(data) as api, _tab() as page:
        for name in "Console: the first visit", "Console: a later visit":
            page.goto("about:blank")
            page.goto(f"{api.base_url}/console#people")
            yield name, _settled(page)
        page.get_by_label("Secret key").fill(SECRET)
        page.keyboard.press("Enter")
        _settled(page)
        panels = {name: name for name in PANELS.split()}
        panels |= {"an item": f"catalog/{item}", "the editor": "placements/edit/similar"}
        for name, address in panels.items():
            mark = page.evaluate(
                "to => (performance.clearResourceTimings(), location.hash = to, performance.now())",
                address,
            )
            yield f"Console: {name}", _settled(page, mark)


def script(data, views):
    """A product page: a view and three strips, until the last has been drawn."""
    with api_server(data) as api, shop_site() as site, _tab() as page:
        spent = []
        for item in (view["item_id"] for view in views[:8]):
            strips = (
                f'<intently-recommendations placement="{one}" item-ids="{item}" n="4">'
                "</intently-recommendations>"
                for one in STRIPS
            )
            body = f"""<script>
                intentlyQueue = [["consent", true], ["track", "view", {{ item_id: "{item}" }}]];
                drawn = [];
                addEventListener("intently:render", () => drawn.push(performance.now()));
                </script><script async src="{api.base_url}/intently.js?key={PUBLIC}"></script>"""
            page.goto(site.publish(f"/{item}", body + "".join(strips)))
            page.wait_for_function(f"drawn.length >= {len(STRIPS)}")
            own = "performance.getEntriesByType('navigation')[0].responseEnd"
            spent.append(page.evaluate(f"drawn.at(-1) - {own}") / 1000)
    yield "Script: three strips, on the first page", spent[0]
    yield "Script: three strips, on later pages", median(spent[1:])
