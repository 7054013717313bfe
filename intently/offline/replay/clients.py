"""The two ways to reach the engine. Both have a store of their own."""

import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import httpx
from pydantic_core import to_json

from intently.app.engine import Engine, Reply
from intently.core.errors import UserError
from intently.core.events import Event
from intently.core.query import Query
from intently.core.serving import Snapshot
from intently.core.shop import Shop
from intently.core.snapshot.models import Models
from intently.core.snapshot.summary import Summary
from intently.settings import PREFIX, Settings
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.sqlite import SqliteStore
from intently.storage.snapshots import Snapshots
from intently.storage.storage import Storage


class Client(Protocol):
    async def track(self, events: Sequence[Event], time: int) -> object: ...

    async def recommend(self, query: Query, time: int) -> Reply: ...


@asynccontextmanager
async def in_process(
    models: Models, catalog: CatalogDatabase, shop: Shop, _: Path
) -> AsyncIterator[Client]:
    engine = Engine(SqliteStore(), Snapshot("replay", models), catalog, shop)
    try:
        yield engine
    finally:
        await engine.store.close()


@asynccontextmanager
async def over_http(
    models: Models, catalog: CatalogDatabase, shop: Shop, scratch: Path
) -> AsyncIterator[Client]:
    with TemporaryDirectory(dir=scratch) as folder:
        with Storage(Settings.model_construct(data=Path(folder))) as storage:
            with closing(CatalogDatabase(storage)) as copy:
                catalog.copy_to(copy)
            snapshots = Snapshots(storage)
            snapshots.promote(snapshots.add(models, Summary()))
        # Without the shop's own settings, the server cannot reach the shop's Redis.
        env = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        key = env[f"{PREFIX}SECRET_KEY"] = secrets.token_hex(16)
        env[f"{PREFIX}INTERNAL_FIELDS"] = to_json(shop.internal_fields).decode()
        command = [sys.executable, "-m", "intently", "serve", "--no-worker", "--port", "0"]
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*command, "--data", folder], env=env, **pipes) as server:
            try:
                if not server.stdout or not (greeting := server.stdout.readline().decode()):
                    raise UserError("The replay's server did not start. Try `intently serve`.")
                headers = {"Authorization": f"Bearer {key}"}
                address = greeting.split()[-1]
                client = httpx.Client(
                    base_url=address, headers=headers, timeout=300, trust_env=False
                )
                with closing(client):
                    yield _Http(client)
            finally:
                server.terminate()


class _Http:
    """The server has its own clock; the log's reaches it in `timestamp` and `at`."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    async def track(self, events: Sequence[Event], time: int) -> object:
        return self._post("/v1/events", events)

    async def recommend(self, query: Query, time: int) -> Reply:
        reply: Reply = self._post("/v1/recommendations", query)
        return reply

    def _post(self, route: str, body: object) -> Any:
        response = self._client.post(route, content=to_json(body, exclude_none=True))
        if response.is_error:
            raise UserError(f"The replay's server refused a request: {response.text}")
        return response.json()
