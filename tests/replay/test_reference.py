"""Replays of a real shop's log, against the figures of an independent implementation."""

import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.offline.replay.run import replay
from intently.settings import Settings, Training

EXACT, BY_CHANCE = 0.005, 0.02
# How far under a prototype's figure ours may fall. Another processor learns other trees.
FLOOR_GAP = 0.01


@pytest.fixture(scope="module")
def reference(real_data):
    """{heading: {row: {column: cell}}} for the tables in the data's README."""
    tables = {}
    for section in (real_data / "README.md").read_text().split("\n### ")[1:]:
        lines = [line for line in section.splitlines() if line.startswith("|")]
        header, _, *body = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
        tables[section.split("`")[1]] = {
            row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in body
        }
    return tables


def rows(real_data, **spec):
    files = [real_data / "merch" / "events.csv"], real_data / "merch" / "catalog.csv"
    defaults = Settings(training=Training().model_dump())  # not the tests' short training
    found = replay(ReplaySpec(**spec), defaults, *files).result.results
    return {(row.strategy, row.slice): row for row in found}


def test_timeline(real_data, reference):
    found, expected = rows(real_data), reference["timeline"]
    for slice_ in ("all", "discovery"):
        for name in expected.keys() - {"cases", "ease", "sknn", "ranker"}:
            recall = float(expected[name][f"merch, {slice_}"])
            tolerance = BY_CHANCE if "bpr" in name else EXACT
            assert found[name, slice_].recall == pytest.approx(recall, abs=tolerance), name
            assert found[name, slice_].cases == int(expected["cases"][f"merch, {slice_}"])
        for name in ("ease", "sknn"):
            assert (
                found[name, slice_].recall >= float(expected[name][f"merch, {slice_}"]) - FLOOR_GAP
            )
        auto = found["auto", slice_].recall
        assert auto >= float(expected["ranker"][f"merch, {slice_}"]) - FLOOR_GAP
        assert auto == max(row.recall for row in found.values() if row.slice == slice_)


def test_session(real_data, reference):
    expected, reveal = reference["session"], ["v0p2", "v5p0"]  # earlier sessions, and this one
    found = rows(real_data, protocol="session", strategies=list(expected), reveal=reveal)
    for name, cells in expected.items():
        for slice_ in reveal:
            recall = float(cells[slice_])
            assert found[name, slice_].recall == pytest.approx(recall, abs=BY_CHANCE), name
            assert found[name, slice_].cases == 4844


def test_given_n(real_data, reference):
    expected = reference["given-n"]
    spec = {"d_rec": ["view"], "draws": 4, "n": [3, 12], "strategies": list(expected)}
    found = rows(real_data, protocol="given-n", **spec)
    for name, cells in expected.items():
        for slice_ in ("given3", "given12"):
            recall, coverage = map(float, cells[slice_].split("/"))
            row = found[name, slice_]
            assert row.recall == pytest.approx(recall, abs=BY_CHANCE), (name, slice_)
            assert row.user_coverage == pytest.approx(coverage, abs=EXACT), (name, slice_)
            assert row.users == 1735
