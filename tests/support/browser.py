"""The system's Chromium, driven by Playwright or left to itself."""

import os
import signal
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import program


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@contextmanager
def undriven_chromium(url, profile):
    """Chromium at `url` with no debugger, since it does not prerender under Playwright's."""
    command = [
        program("chromium"),
        *("--headless", "--no-sandbox", "--no-first-run", "--disable-gpu", "--disable-quic"),
        *("--disable-background-networking", "--disable-dev-shm-usage", "--no-proxy-server"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={profile}",
        url,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
