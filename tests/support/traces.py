"""Where in a data folder a text can still be found."""

import polars as pl


def traces(data, text):
    """The files that hold it, compressed or not. `files/` has a test's own input."""
    found = []
    for path in sorted(data.rglob("*")):
        if path.is_file() and "files" not in path.relative_to(data).parts:
            packed = path.suffix == ".parquet"
            content = pl.read_parquet(path).write_json().encode() if packed else path.read_bytes()
            if text.encode() in content:
                found.append(str(path.relative_to(data)))
    return found
