"""The real `intently` command, in a process of its own."""

import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "intently"]


def intently(*arguments, env=None, status=0):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done
