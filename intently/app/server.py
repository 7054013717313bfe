"""Listen on a port, with one API process or several."""

import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from intently.app import json_log
from intently.app.application import create_app
from intently.app.connections import IDLE_SECONDS, Connection
from intently.app.metrics import shared_between_processes
from intently.app.service import check_objects
from intently.core.errors import UserError
from intently.core.merchandising import Merchandising
from intently.core.plan import Plans
from intently.storage.database.keys import load_keys
from intently.storage.errors import StorageUnavailable
from intently.storage.storage import Storage


def listen(storage: Storage) -> socket.socket:
    """Take the port. What would stop every API process is found here, and said once."""
    settings = storage.settings
    load_keys(storage)
    Plans(Merchandising(settings.placements))
    with suppress(StorageUnavailable):
        check_objects(storage)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}. "
            "Choose another with --host or --port."
        ) from None


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(
    storage: Storage, listener: socket.socket, app: Callable[[Storage], ASGIApp] = create_app
) -> None:
    json_log.log_as_json()
    settings = storage.settings
    config = uvicorn.Config(
        partial(app, storage),
        factory=True,
        workers=settings.workers,
        log_config=json_log.CONFIG,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        http=Connection,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=8,
        timeout_worker_healthcheck=120,
    )
    with suppress(KeyboardInterrupt):
        if settings.workers > 1:
            with shared_between_processes():
                Multiprocess(config, [listener]).run()
        else:
            uvicorn.Server(config).run([listener])
