from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.servers import SECRET

_PATIENCE_MS = 180_000


def _with_the_key(page):
    page.get_by_label("Secret key").fill(SECRET)
    page.keyboard.press("Enter")


@pytest.fixture(scope="module")
def console_at(browser):
    """Opens the console in a new tab, and fails if a script throws or the page's policy objects."""
    expect.set_options(timeout=_PATIENCE_MS)

    @contextmanager
    def opened(address, sign_in=_with_the_key, **options):
        with browser.new_context(**options) as context:
            context.set_default_timeout(_PATIENCE_MS)
            page, faults = context.new_page(), []
            page.requested = []
            page.on("request", lambda request: page.requested.append(request.url))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
            page.goto(address)
            sign_in(page)
            expect(page.get_by_role("navigation")).to_be_visible()
            yield page
            assert faults == []

    yield opened
    expect.set_options(timeout=None)
