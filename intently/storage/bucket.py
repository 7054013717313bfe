"""Objects in S3, with a copy on this machine of those that it has read or written."""

import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from intently.storage.errors import StorageUnavailable, cause
from intently.storage.objects import Folder

_PIECE_BYTES = 2**23


class Bucket:
    def __init__(self, url: str, cache: Folder) -> None:
        """The endpoint, region and keys come from the usual `AWS_*` variables."""
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
        self._cache = cache
        with _answering():
            self._store = S3Store.from_url(
                url,
                config={"endpoint": endpoint} if endpoint else None,
                # The default limit of 30 s for a whole request is too short for a large array.
                client_options={
                    "allow_http": endpoint.startswith("http://"),
                    "connect_timeout": timedelta(seconds=3),
                    "read_timeout": timedelta(seconds=30),
                    "timeout": timedelta(hours=1),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )

    def put(self, key: str, source: Path) -> None:
        with _answering():
            obstore.put(self._store, key, source)
        self._cache.put(key, source)

    def local(self, key: str, *, fresh: bool = False) -> Path:
        path = self._cache.local(key)
        if fresh or not path.exists():
            draft = self._cache.local(f".{secrets.token_hex(8)}")
            with _answering():
                self._cache.root.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.touch(mode=0o600)
                try:
                    with draft.open("wb") as file:
                        file.writelines(obstore.get(self._store, key).stream(_PIECE_BYTES))
                    self._cache.put(key, draft)
                except FileNotFoundError:
                    path.unlink(missing_ok=True)
                finally:
                    draft.unlink(missing_ok=True)
        return path

    def keys(self, folder: str) -> list[str]:
        with _answering():
            return sorted(one["path"] for one in obstore.list(self._store, folder).collect())

    def delete(self, keys: Iterable[str]) -> None:
        if keys := list(keys):
            with _answering():
                obstore.delete(self._store, keys)
            self._cache.delete(keys)

    def evict(self, keys: Iterable[str] | None = None) -> None:
        if keys is None:
            # The copies are listed first, since each is made only once its object is there.
            keys = {key for key in self._cache.keys("") if not self._is_being_written(key)}
            keys -= set(self.keys("")) if keys else set()
        self._cache.delete(keys)

    def _is_being_written(self, key: str) -> bool:
        """A draft that has not grown for an hour is a killed process's."""
        with suppress(FileNotFoundError):
            path = self._cache.local(key)
            return path.name.startswith(".") and abs(time.time() - path.stat().st_mtime) < 3600
        return False


@contextmanager
def _answering() -> Iterator[None]:
    """obstore's own messages quote the address."""
    try:
        yield
    except (PermissionDeniedError, UnauthenticatedError) as error:
        raise StorageUnavailable("S3 refuses the keys in the AWS_* variables.") from error
    except (BaseError, FileNotFoundError) as error:
        raise StorageUnavailable(
            "S3 cannot be reached, or lacks the bucket. Check storage_url and AWS_ENDPOINT_URL."
        ) from error
    except OSError as error:
        raise StorageUnavailable(cause(error)) from error
