from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.servers import SECRET

_PATIENCE_MS = 180_000


@pytest.fixture(scope="module")
def console_at(browser):
    """Opens the console in a new tab, and fails if a script throws or the page's policy objects."""
    expect.set_options(timeout=_PATIENCE_MS)

    @contextmanager
    def opened(address):
        with browser.new_context() as context:
            context.set_default_timeout(_PATIENCE_MS)
            page, faults = context.new_page(), []
            page.requested = []
            page.on("request", lambda request: page.requested.append(request.url))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
            page.goto(address)
            page.get_by_label("Secret key").fill(SECRET)
            page.keyboard.press("Enter")
            expect(page.get_by_role("navigation")).to_be_visible()
            yield page
            assert faults == []

    yield opened
    expect.set_options(timeout=None)
