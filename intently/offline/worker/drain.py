"""The process that drains the store once. It runs beside any job."""

import os
import sys

from intently.app.errors import UserError
from intently.app.store.protocol import StoreUnavailable
from intently.offline.logs.draining import drain
from intently.offline.worker import tether

if __name__ == "__main__":
    (settings,) = tether.attach(lambda: os._exit(1))
    try:
        drain(settings)
    except (StoreUnavailable, UserError, OSError) as error:
        sys.exit(f"ERROR: Live events stay in the store until the next try. {error}")
