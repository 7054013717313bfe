"""The task that reads the catalog feed."""

import hashlib
import logging
import shutil
import time
from pathlib import Path

from intently.core.errors import UserError
from intently.storage.database.jobs import Tasks
from intently.storage.storage import Storage

log = logging.getLogger("intently")

_PATIENCE_SECONDS = 60
_LONGEST_DOWNLOAD_SECONDS = 1800
# Raise it when the feed readers change their output, so that an unchanged feed is read again.
_READER_VERSION = 2


def read_feed(storage: Storage) -> None:
    settings = storage.settings
    assert settings.catalog_feed
    source = settings.catalog_feed.get_secret_value()
    with storage.scratch() as folder:
        copy = folder / "catalog_feed"
        if source.lower().startswith(("http://", "https://")):
            _download(source, copy, settings.max_upload_mb)
        else:  # a copy, since the shop may write the next one while this one is read
            shutil.copyfile(settings.data / source, copy)
        with copy.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        # Importing an unchanged feed would undo a later change made through the API.
        mark = f"{digest} {settings.catalog_feed_complete} {_READER_VERSION}"
        if Tasks.read(storage.database).feed != mark:
            _import(storage, copy)
            with Tasks.changing(storage.database) as tasks:
                tasks.feed = mark


def _import(storage: Storage, path: Path) -> None:
    from intently.offline.ingest.importing import import_files  # not for an unchanged feed

    feed = import_files(storage, [], path, replace=storage.settings.catalog_feed_complete).catalog
    assert feed
    counts = {"items": feed.items, "changed": feed.changed, "withdrawn": feed.withdrawn}
    log.info("Read the catalog feed.", extra={"fields": counts | {"broken": feed.account.broken}})


def _download(url: str, path: Path, most_mb: int) -> None:
    """No message quotes the address, which may hold a password."""
    import httpx  # every round of tasks loads this module

    deadline = time.monotonic() + _LONGEST_DOWNLOAD_SECONDS
    try:
        with (
            httpx.stream("GET", url, follow_redirects=True, timeout=_PATIENCE_SECONDS) as response,
            path.open("wb") as file,
        ):
            if response.status_code != httpx.codes.OK:
                raise UserError(f"catalog_feed answered with status {response.status_code}.")
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > most_mb * 1_000_000:
                    raise UserError(f"catalog_feed is larger than max_upload_mb ({most_mb:,}).")
                if time.monotonic() > deadline:
                    raise UserError("catalog_feed took more than half an hour to download.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(f"catalog_feed could not be fetched ({type(error).__name__}).") from None
