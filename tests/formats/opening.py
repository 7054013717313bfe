"""What the tests of stored formats and of backups share."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from intently.app.service import Service
from intently.core.query import Query

HERE = Path(__file__).parent


def copy_of(name, data):
    """A data folder that is kept here, with live profiles that do not expire."""
    shutil.copytree(HERE / name, data)
    with closing(sqlite3.connect(data / "store.db")) as store, store:
        store.execute("UPDATE profiles SET expires = ?", (2**62,))
    return data


def lists_of(storage, queries, time):
    """The item ids that an API process would give at this time."""

    async def ask():
        service = Service(storage)
        await service.engine.store.check()  # a list would not wait long for the first connection
        try:
            return [await service.engine.recommend(Query(**query), time) for query in queries]
        finally:
            await service.close()

    return [[item["item_id"] for item in reply["items"]] for reply in asyncio.run(ask())]
