"""Opens a shop's file by what it holds, whatever its name."""

from pathlib import Path

from intently.app.errors import UserError
from intently.offline.logs.columns import Layout
from intently.offline.logs.csv_file import open_csv
from intently.offline.logs.parquet_file import MAGIC, open_parquet
from intently.offline.logs.sheet import Sheet


def open_sheet(path: Path, layout: Layout) -> Sheet:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"{path} {problem}. Give the path of a CSV or Parquet file.")
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
    return (open_parquet if start == MAGIC else open_csv)(path, layout)
