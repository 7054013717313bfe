"""Processes that start with the service already imported, which saves each of them two seconds."""

import multiprocessing
import os
import sys
from contextlib import contextmanager

# A fork of the test itself would inherit locks that polars' threads hold.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["intently.app.server", "typer"])


@contextmanager
def forked_command(arguments, env):
    """The `intently` command, for one that starts no processes of its own."""
    process = PROCESSES.Process(target=_run, args=(list(map(str, arguments)), dict(env)))
    process.start()
    try:
        yield process
    finally:
        process.terminate()
        process.join(20)
        process.kill()
        process.join()


def _run(arguments, env):
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["intently", *arguments]
    from intently.cli.main import run

    run()
