"""What the old archive's files need, once the new database lists them."""

from pathlib import Path

import polars as pl

from intently.core.placeholders import is_placeholder
from intently.storage.database.archive import FOLDER, Manifest
from intently.storage.database.erasures import read_erasures
from intently.storage.storage import Storage


def delete_leftovers(storage: Storage) -> None:
    """Retired parts and a killed writer's, which may hold erased people."""
    listed = {f"{FOLDER}/{name}" for name in Manifest.read(storage.database).listed}
    storage.objects.delete(set(storage.objects.keys(FOLDER)) - listed)


def clear_placeholders(storage: Storage, scratch: Path) -> None:
    """Make guests of live events whose `user_id` is a placeholder, which the API once kept.

    A part is replaced under its own name, which is safe while no other process has the folder.
    """
    manifest, erasures = Manifest.read(storage.database), read_erasures(storage)
    live = [*manifest.live.files, *manifest.live.spares] if manifest.live else []
    for key in (f"{FOLDER}/{name}" for name in (*live, *manifest.reported)):
        try:
            rows = pl.read_parquet(storage.objects.local(key), glob=False)
        except (FileNotFoundError, pl.exceptions.PolarsError):
            continue  # whoever needs a damaged part says so
        user = pl.col("user_id")
        for one in (found := list(filter(is_placeholder, rows["user_id"].drop_nulls().unique()))):
            # What an erasure of that id hides must stay hidden.
            guest = (user == one) & (pl.col("timestamp") > erasures.erased_at(one))
            rows = rows.with_columns(pl.when(guest).then(None).otherwise(user).alias("user_id"))
        if found:
            rows.write_parquet(scratch / "part")
            storage.objects.put(key, scratch / "part")
