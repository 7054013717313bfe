"""The process that does one chore once. It runs beside any job."""

import logging
import os
import sqlite3
import sys
from importlib import import_module

from intently.app.errors import UserError
from intently.app.store.protocol import StoreUnavailable
from intently.offline.worker import tether

if __name__ == "__main__":
    settings, name = tether.attach(lambda: os._exit(1))
    try:
        import_module(f"intently.offline.worker.{name}").run(settings)
    except (StoreUnavailable, UserError, OSError, sqlite3.OperationalError) as error:
        logging.getLogger("intently").error(
            "The %s failed, and will be tried again. %s", name, error
        )
        sys.exit(1)
