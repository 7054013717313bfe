"""Where a text can still be found."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import sqlalchemy as sa

from intently.storage.storage import open_objects


def traces(data, text):
    """The files that hold it, compressed or not. `files/` has a test's own input."""
    paths = [path for path in sorted(data.rglob("*")) if path.is_file()]
    found = [path.relative_to(data) for path in paths if _holds(path, text)]
    return [str(path) for path in found if "files" not in path.parts]


def object_traces(storage, text, folder=""):
    """The keys of the objects that hold it, read past this process's cache."""
    with TemporaryDirectory() as empty:
        settings = storage.settings
        if settings.storage_url:
            settings = settings.model_copy(update={"data": Path(empty)})
        objects = open_objects(settings)
        keys = [key for key in objects.keys(folder) if not key.startswith("files/")]
        return [key for key in keys if _holds(objects.local(key), text)]


def all_traces(storage, text):
    """The objects, tables and files of the data folder that hold it."""
    with storage.database.reading() as connection:
        names = sa.inspect(connection).get_table_names()
        rows = {name: connection.execute(sa.text(f"SELECT * FROM {name}")).all() for name in names}
    tables = [name for name in names if text in repr([tuple(row) for row in rows[name]])]
    return sorted({*tables, *object_traces(storage, text), *traces(storage.settings.data, text)})


def _holds(path, text):
    if path.name.endswith("-shm"):  # closing it would drop this process's SQLite locks
        return False
    if path.suffix == ".parquet" and path.read_bytes().startswith(b"PAR1"):
        return text in pl.read_parquet(path, glob=False).write_json()
    if path.suffix == ".db":  # for the same reason, another process reads it
        return text.encode() in subprocess.check_output(["cat", path])
    return text.encode() in path.read_bytes()
