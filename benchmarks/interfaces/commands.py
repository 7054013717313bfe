"""Commands from their start to their end. Imports, trainings and replays have own benchmarks."""

import subprocess
import time

from benchmarks.serving.shops import INTENTLY
from intently.storage.snapshots import Snapshots
from tests.support.servers import api_server
from tests.support.storage import storage_at


def timed(data, views):
    with storage_at(data) as storage:
        snapshot = Snapshots(storage).current()
    backup, restored = data.with_name("backup"), data.with_name("restored")
    for command, *arguments in (
        ["--help"],
        ["keys", "--data", data],
        ["snapshots", "--data", data],
        ["promote", snapshot, "--data", data],
        ["recommend", "--user-id", views[0]["visitor_id"], "--data", data],
        ["check", "--data", data],
        ["backup", backup, "--data", data],
        ["restore", backup, "--no-later-erasures", "--data", restored],
    ):
        began = time.perf_counter()
        subprocess.run([*INTENTLY, command, *arguments], check=True, capture_output=True)
        yield f"`intently {command}`", time.perf_counter() - began
    began = time.perf_counter()
    with api_server(data):
        yield "`intently serve`, until it is ready", time.perf_counter() - began
