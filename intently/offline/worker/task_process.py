"""The process that does some chores, once each. It runs beside any job."""

import logging
import os
import sqlite3
from importlib import import_module

from intently.app.json_log import log_as_json
from intently.core.errors import UserError
from intently.offline.worker import child
from intently.storage.database.state import mark_done
from intently.storage.live.protocol import StoreUnavailable

log = logging.getLogger("intently")

if __name__ == "__main__":
    log_as_json()
    settings, chores = child.attach(lambda: os._exit(1))
    for chore in chores:
        try:
            import_module(f"intently.offline.worker.{chore}").run(settings)
            mark_done(settings, chore)
        except (StoreUnavailable, UserError, OSError, sqlite3.OperationalError) as error:
            log.error("The chore `%s` failed, and will be tried again. %s", chore, error)
        except Exception:
            log.exception("The chore `%s` ran into a fault, and will be tried again.", chore)
