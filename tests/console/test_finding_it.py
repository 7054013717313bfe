import re
import subprocess

import httpx

from tests.support.command import COMMAND
from tests.support.servers import running, wait_for


def test_serve_names_the_console_and_the_root_leads_there(tmp_path):
    command = [*COMMAND, "serve", "--port", 0, "--data", tmp_path, "--no-worker"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        root = server.stdout.readline().split()[-1]
        [named] = re.findall(r"http://\S+/console", server.stderr.readline())
        options = {"headers": {"Accept": "text/html"}, "follow_redirects": True}
        reached = wait_for(lambda: httpx.get(root, trust_env=False, **options))
    assert reached.url == named
    assert "Sign in" in reached.text
    # Relative, so that a proxy's prefix is kept even if `root_path` does not name it.
    assert reached.history[0].headers["location"] == "console"
