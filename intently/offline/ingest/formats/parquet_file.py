"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from intently.core.errors import UserError
from intently.offline.ingest.columns import Layout
from intently.offline.ingest.formats.nested import check, nested_columns, steps_of, unambiguous
from intently.offline.ingest.sheet import BATCH_CELLS, LINE, RowBatch, Sheet

MAGIC = b"PAR1"


def open_parquet(path: Path, layout: Layout) -> Sheet:
    with _readable(path):
        table = pl.scan_parquet(path.absolute(), glob=False)
        schema = table.collect_schema()
        fields = {name: pl.nth(at) for at, name in enumerate(schema)}
        for name, column in nested_columns(schema, steps_of(layout.nested())).items():
            fields.setdefault(name, column)
        # pandas writes its row labels as a column of this name.
        header = unambiguous([name for name in fields if not name.startswith("__index_level_")])
        total = table.select(pl.len()).collect().item()
    check(layout, header, schema, str(path))
    places = layout.columns(header)

    def batches(columns: Sequence[str]) -> Iterator[RowBatch]:
        chosen = table.select(fields[header[places[name]]].alias(name) for name in columns)
        done = 0
        with _readable(path):
            for rows in chosen.collect_batches(chunk_size=BATCH_CELLS // len(columns) + 1):
                lines = pl.int_range(done + 1, done + 1 + len(rows), eager=True)
                done += len(rows)
                yield RowBatch(rows.with_columns(lines.alias(LINE)), done, total)

    return Sheet(path, layout, header, batches, typed=True, place="row {}".format)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{path} is not a whole Parquet file ({cause}). Export it again.") from None
