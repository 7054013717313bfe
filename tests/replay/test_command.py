import json
import sqlite3
from contextlib import closing

import polars as pl
import pytest
from pydantic import ValidationError

from intently.app.jobs.replay_spec import ReplaySpec
from tests.support.command import intently
from tests.support.small_shop import install


def contents(folder):
    """Every file and row, but for the lease with which a reader holds on to the archive."""
    files = [path for path in folder.rglob("*") if not path.name.startswith("intently.db")]
    with closing(sqlite3.connect(folder / "intently.db")) as database:
        rows = [row for row in database.iterdump() if not row.startswith('INSERT INTO "leases"')]
    return {path: path.read_bytes() for path in files if path.is_file()}, rows


def test_the_archive_and_its_files_give_one_result_and_nothing_is_touched(tmp_path):
    data, spec = tmp_path / "data", tmp_path / "spec.json"
    install(data)
    before = contents(data)
    variant = {"label": "brands", "strategy": "poprank+fm", "options": {"features": ["brand"]}}
    spec.write_text(json.dumps({"strategies": [variant], "seed": 1}))
    flags = ["--spec", spec, "--seed", 2, "--json", "--data", data]
    outputs = ["--report", tmp_path / "report.html", "--cases", tmp_path / "cases.parquet"]
    archive = json.loads(intently("replay", *flags, *outputs).stdout)
    files = [data / "files" / "events.csv", "--catalog", data / "files" / "catalog.csv"]
    assert json.loads(intently("replay", *files, *flags).stdout) == archive
    assert (archive["protocol"], archive["seed"]) == ("timeline", 2)
    assert {row["strategy"] for row in archive["results"]} == {"brands", "recent"}
    assert len(pl.read_parquet(outputs[3])) == sum(row["cases"] for row in archive["results"])
    assert "brands" in outputs[1].read_text()
    assert contents(data) == before


def test_a_report_never_overwrites_the_log(tmp_path):
    log = tmp_path / "events.csv"
    assert "overwrite" in intently("replay", log, "--report", log, status=2).stderr


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"protocol": "given-n", "strategies": ["bpr"]}, "learned the answers"),
        ({"protocol": "session", "cut": "2024-01-01"}, "only to the protocol timeline"),
        ({"strategies": ["bpr", "bpr"]}, "label of its own"),
        ({"strategies": ["magic"]}, "use auto, or one of"),
    ],
)
def test_a_spec_that_makes_no_sense_is_refused(spec, reason):
    with pytest.raises(ValidationError, match=reason):
        ReplaySpec(**spec)
