import pytest

from intently.offline.logs import csv_file, keys, parquet_file


@pytest.fixture
def write(tmp_path):
    """Save a file, and give its path."""

    def save(text, name="events.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def small_batches(monkeypatch):
    """A few dozen rows then cross every boundary that a large log does."""
    monkeypatch.setattr(csv_file, "BATCH_CELLS", 20)
    monkeypatch.setattr(parquet_file, "BATCH_CELLS", 20)
    monkeypatch.setattr(keys, "PART_ROWS", 10)
