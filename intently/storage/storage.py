"""One shop's three places for state, opened together."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

from intently.core.erasures import Pseudonyms
from intently.core.errors import UserError
from intently.settings import Settings
from intently.storage.database.connection import FILE, Database
from intently.storage.database.leases import Leases
from intently.storage.database.state import Document
from intently.storage.errors import FOLDER_GONE, OtherShop, StorageUnavailable
from intently.storage.files import drafted
from intently.storage.live import open_store
from intently.storage.live.protocol import Mark, Store
from intently.storage.objects import Folder, Objects

MARK = "shop-id"  # the object that says whose the others are
_SCRATCH = "scratch"


class Identity(Document, name="identity"):
    """Made with the database, and never changed."""

    id: str = ""
    pseudonym_key: str = ""  # in hex
    # Whether it is older than the marks, and so may take a live store that has data and no mark.
    upgraded: bool = False
    objects_marked: bool = False


class Storage:
    """The database, the objects and the live store. Any thread may use it.

    Pickled for a child process, it opens there only if it is still the same shop.
    """

    def __init__(self, settings: Settings, shop_id: str | None = None) -> None:
        """Open the shop that the settings name. Unless `shop_id` is given, make it if need be."""
        self.settings = settings
        self.database = Database.of(settings, create=shop_id is None)
        self.leases = Leases(self.database)
        self.identity = Identity.read(self.database)
        if shop_id not in (None, self.identity.id):
            raise StorageUnavailable(FOLDER_GONE)
        if not self.identity.id:
            with Identity.changing(self.database) as self.identity:
                self.identity.id = self.identity.id or secrets.token_hex(8)
                self.identity.pseudonym_key = self.identity.pseudonym_key or secrets.token_hex(32)
        self.pseudonyms = Pseudonyms(bytes.fromhex(self.identity.pseudonym_key))

    @staticmethod
    def exists(settings: Settings) -> bool:
        """Whether there may be a shop, for commands that must not make one."""
        return bool(settings.database_url) or (settings.data / FILE).exists()

    @cached_property
    def objects(self) -> Objects:
        """Opened at first use, so that what needs no object works while they are down."""
        objects = open_objects(self.settings)
        mark = objects.local(MARK, fresh=True)
        if not mark.exists() and not Identity.read(self.database).objects_marked:
            with drafted(self.settings.path(""), self.identity.id.encode()) as draft:
                objects.put(MARK, draft)
        elif not objects.local(MARK).exists():  # another process may have marked them just now
            raise OtherShop(
                "This shop's archive and snapshots are not here. Check --data and storage_url. "
                "To move a shop, back it up and restore it."
            )
        elif mark.read_text(errors="replace").strip() != self.identity.id:
            raise OtherShop(
                "These objects are another shop's: they were made with another database. "
                "Check --data, database_url and storage_url. To move a shop, back it up "
                "and restore it."
            )
        if not self.identity.objects_marked:
            with Identity.changing(self.database) as self.identity:
                self.identity.objects_marked = True
        return objects

    def live(self, *, patient: bool = False) -> Store:
        """A new connection to the live store, for one event loop. Close it after use.

        A `patient` one is for a caller that would rather wait for a profile than go without.
        """
        if self.database.is_sqlite and not self.settings.redis_url:
            # This raises if the data folder is gone, which must not get a new, empty store.
            with self.database.reading():
                pass
        mark = Mark(self.identity.id, self.identity.upgraded)
        return open_store(self.settings, mark, patient=patient)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the data folder's disk, since the system's may be held in memory."""
        with self.leases.share(_SCRATCH) as name:
            folder = self.settings.path(_SCRATCH).absolute() / name.partition(":")[2]
            folder.mkdir(parents=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def tidy(self) -> None:
        """Delete this machine's copies of deleted objects, and what killed processes left."""
        folders = list((self.settings.data / _SCRATCH).glob("*"))
        in_use = self.leases.held(_SCRATCH)
        for folder in folders:
            if f"{_SCRATCH}:{folder.name}" not in in_use:
                shutil.rmtree(folder, ignore_errors=True)
        self.objects.evict()

    def close(self) -> None:
        self.leases.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.settings, self.identity.id)


def open_objects(settings: Settings) -> Objects:
    if not settings.storage_url:
        return Folder(settings.data)
    address = urlsplit(settings.storage_url)
    if address.scheme == "file":
        root = Path(url2pathname(address.path))
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Folder(root)
    try:
        from intently.storage.bucket import Bucket
    except ImportError:
        raise UserError("S3 needs an extra. In a clone, run: pip install '.[cluster]'") from None
    settings.path("cache").mkdir(exist_ok=True)
    return Bucket(settings.storage_url, Folder(settings.path("cache")))
