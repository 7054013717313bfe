"""The process that does some chores, once each. It runs beside any job."""

import logging
import os
import sqlite3
from importlib import import_module

from intently.app.errors import UserError
from intently.app.jobs.chores import mark_done
from intently.app.json_log import log_as_json
from intently.app.store.protocol import StoreUnavailable
from intently.offline.worker import tether

log = logging.getLogger("intently")

if __name__ == "__main__":
    log_as_json()
    settings, chores = tether.attach(lambda: os._exit(1))
    for chore in chores:
        try:
            import_module(f"intently.offline.worker.{chore}").run(settings)
            mark_done(settings, chore)
        except (StoreUnavailable, UserError, OSError, sqlite3.OperationalError) as error:
            log.error("The chore `%s` failed, and will be tried again. %s", chore, error)
        except Exception:
            log.exception("The chore `%s` ran into a fault, and will be tried again.", chore)
