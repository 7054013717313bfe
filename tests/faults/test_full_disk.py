import shutil
import subprocess
from contextlib import suppress

import pytest

from intently.core.errors import UserError
from intently.offline.archive.draining import drain
from intently.storage.snapshots import Snapshots
from tests.support.dying import republish
from tests.support.servers import api_server, wait_for
from tests.support.shop import event
from tests.support.storage import storage_at
from tests.support.traffic import Traffic


@pytest.fixture
def disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root, outside an unprivileged container")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with (disk / "ballast").open("ab", buffering=0) as ballast, suppress(OSError):
        while True:
            ballast.write(bytes(65536))


def test_on_a_full_disk_lists_go_on_and_what_was_acknowledged_is_kept(trained, disk):
    data = shutil.copytree(trained, disk / "data")
    storage = storage_at(data)
    snapshots = Snapshots(storage)
    before = snapshots.ids()
    with api_server(data) as api, Traffic(api) as traffic:
        traffic.flows()
        fill(disk)
        batch = [event(f"w{number}", "search", "x" * 1000) for number in range(500)]
        wait_for(lambda: fill(disk) or 503 in traffic.events)
        assert "The disk is full" in api.post("/v1/events", json=batch).json()["detail"]
        with pytest.raises(UserError, match=r"events wait in the store\. The disk is full"):
            drain(storage)
        with pytest.raises(UserError, match="The disk is full"):
            republish(storage)
        assert snapshots.ids() == before
        assert api.ask(visitor_id="visitor-0")["degraded"] is False
        (disk / "ballast").unlink()
        traffic.flows()
    drain(storage)
    traffic.assert_archived_once(storage)
    assert (set(traffic.events), set(traffic.lists)) == ({200, 503}, {200})
    storage.close()
