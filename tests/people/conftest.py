from contextlib import ExitStack
from types import SimpleNamespace

import polars as pl
import pytest

from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from tests.support.people import add_person, stranger, try_password
from tests.support.servers import api_server
from tests.support.shop import event
from tests.support.small_shop import write_files
from tests.support.storage import storage_at


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The small shop and a bot, with `as_role`: a client signed in under each role's own name."""
    folder = tmp_path_factory.mktemp("people")
    events, catalog = write_files(folder)
    crawl = [event("customer-bot", "view", "hat-5", timestamp=1.7e9 + n) for n in range(1001)]
    pl.DataFrame(crawl).cast({"timestamp": int}).write_csv(folder / "bot.csv")
    with ExitStack() as stack:
        storage = stack.enter_context(storage_at(folder / "data"))
        import_files(storage, [events, folder / "bot.csv"], catalog, silent)
        train_and_publish(storage, silent)
        api, as_role = stack.enter_context(api_server(folder / "data")), {}
        for role in ("admin", "merchandiser", "viewer"):
            add_person(api, role, role)
            as_role[role] = stack.enter_context(stranger(api))
            try_password(as_role[role], role).raise_for_status()
        yield SimpleNamespace(api=api, storage=storage, as_role=as_role)
