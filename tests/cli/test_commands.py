import socket
import subprocess
import sys

from intently.storage.database.archive import Manifest
from intently.storage.snapshots import Snapshots
from tests.support.command import intently
from tests.support.small_shop import install
from tests.support.storage import storage_at


def loaded_by(code):
    code += "; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_help_loads_no_numeric_library():
    assert not loaded_by("import intently.cli.main") & {"numpy", "numba", "polars", "scipy"}


def test_an_api_process_loads_no_training_library():
    loaded = loaded_by("import intently.cli.main, intently.app.server")
    assert not loaded & {"polars", "implicit", "lightgbm"}


def test_a_bad_log_leaves_the_archive_and_the_snapshot_as_they_were(tmp_path):
    snapshot, storage = install(tmp_path), storage_at(tmp_path)
    manifest = Manifest.read(storage.database)
    bad = tmp_path / "bad.csv"
    bad.write_text("timestamp,visitor_id,type,item_id\n2024-01-01,a,view,x\nsoon,a,view,x\n")
    message = intently("train", bad, "--data", tmp_path, status=2).stderr
    assert all(part in message for part in ("bad.csv", "line 3", "timestamp"))
    assert Snapshots(storage).current() == snapshot
    assert Manifest.read(storage.database) == manifest


def test_promote_rolls_back(tmp_path):
    first, second = install(tmp_path), install(tmp_path)
    intently("promote", first, "--data", tmp_path)
    lines = intently("snapshots", "--data", tmp_path).stdout.splitlines()
    assert [line[: 2 + len(first)] for line in lines] == [f"* {first}", f"  {second}"]


def test_keys_are_made_once_and_kept_private(tmp_path):
    printed = intently("keys", "--data", tmp_path).stdout
    assert printed.startswith("INTENTLY_SECRET_KEY=sk_")
    assert intently("keys", "--data", tmp_path).stdout == printed
    assert (tmp_path / "keys.json").stat().st_mode & 0o077 == 0


def test_a_port_in_use_is_a_plain_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = intently("serve", "--port", taken.getsockname()[1], "--data", tmp_path, status=2)
    assert "--port" in done.stderr
