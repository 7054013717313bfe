"""Pages that Chromium prerenders. They report to the site, since nothing drives the browser."""

import json
from urllib.parse import unquote

import pytest

from tests.support.browser import undriven_chromium
from tests.support.servers import PUBLIC, wait_for
from tests.web.tab import login

pytestmark = pytest.mark.filterwarnings("ignore::jwt.InsecureKeyLengthWarning")


@pytest.fixture
def prerender(api, site, tmp_path):
    """Prerenders a page that makes `calls`, runs `meanwhile` on the first page, and opens it.

    Returns what the visitor had viewed before it was opened, and after.
    """
    start = f"""<script src="{api.base_url.join("/intently.js")}?key={PUBLIC}"></script><script>
        const viewed = async () => (await Intently.recommend({{placement: "recently_viewed"}}))
          .items.map((item) => item.item_id);"""

    def prerender(calls, meanwhile=""):
        site.requested.clear()
        site.publish(
            "/next",
            f"""{start} const prerendered = document.prerendering; {calls};
            viewed().then((after) => fetch("/report?" + encodeURIComponent(
              JSON.stringify([prerendered, JSON.parse(localStorage.before), after]))));
            // After a round trip, anything that the script was going to send has left.
            fetch("/pause").then(() => fetch("/pause")).then(() => (localStorage.loaded = 1));
            </script>""",
        )
        first = site.publish(
            "/first",
            f"""{start} Intently.consent(true); Intently.track("view", {{item_id: "mug-1"}});
            (async () => {{
              while (!localStorage.loaded) await new Promise((done) => setTimeout(done, 50));
              localStorage.before = JSON.stringify(await viewed());
              {meanwhile};
              location = "/next";
            }})()</script>
            <script type="speculationrules">{{"prerender": [{{"urls": ["/next"]}}]}}</script>""",
        )
        with undriven_chromium(first, tmp_path):
            [report] = wait_for(lambda: [one for one in site.requested if "/report?" in one], 60)
        prerendered, before, after = json.loads(unquote(report.partition("?")[2]))
        assert prerendered
        return before, after

    return prerender


def test_a_prerendered_page_counts_only_once_it_is_opened(prerender):
    calls = """Intently.track("view", {item_id: "hat-1"}); Intently.listen();
        dataLayer.push({event: "view_item", ecommerce: {items: [{item_id: "hat-2"}]}})"""
    assert prerender(calls) == (["mug-1"], ["hat-2", "hat-1", "mug-1"])


def test_a_prerendered_logout_page_logs_nobody_out(prerender):
    assert prerender("Intently.reset()") == (["mug-1"], [])


def test_a_page_prerendered_before_a_logout_does_not_bring_the_customer_back(prerender, api):
    api.track({"type": "view", "visitor_id": "tablet", "user_id": "grace", "item_id": "bag-1"})
    calls = f"""intentlyQueue.push({json.dumps(login("grace"))});
        Intently.track("view", {{item_id: "hat-1"}})"""
    assert prerender(calls, "Intently.reset()") == (["mug-1"], ["hat-1"])
