"""A catalog that the worker reads again and again."""

import os
import threading
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from intently.core.catalog.item import Item
from intently.core.errors import UserError
from intently.offline.worker import feed
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.jobs import Tasks
from tests.support.command import COMMAND
from tests.support.servers import free_port, running, wait_for
from tests.support.storage import storage_at

ITEMS = [f"mug-{number}" for number in range(8)]


def write(path, items):
    draft = path.with_suffix(".draft")
    draft.write_text("item_id,title,available\n" + "".join(f"{one},Mug,true\n" for one in items))
    draft.replace(path)


def read(data, env=None, **settings):
    with storage_at(data, env, **settings) as storage:
        feed.read_feed(storage)


def on_sale(data, env=None):
    with storage_at(data, env) as storage, closing(CatalogDatabase(storage)) as catalog:
        return sorted(catalog.on_sale())


@pytest.fixture
def site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_worker_follows_a_feed_at_an_address(tmp_path, site, storage_env):
    write(tmp_path / "feed.csv", ITEMS)
    (tmp_path / "intently.toml").write_text(
        f'catalog_feed = "{site}/feed.csv"\ncatalog_feed_minutes = 0.03\n'
        "catalog_feed_complete = true"
    )
    with (
        storage_at(tmp_path, storage_env) as storage,
        running([*COMMAND, "worker", "--data", tmp_path], env=os.environ | storage_env),
    ):
        wait_for(lambda: "feed" in Tasks.read(storage.database).done_at)
        assert on_sale(tmp_path, storage_env) == ITEMS
        write(tmp_path / "feed.csv", ITEMS[1:])
        wait_for(lambda: on_sale(tmp_path, storage_env) == ITEMS[1:])


def test_an_unchanged_feed_does_not_bring_back_what_sold_out_since(tmp_path, storage_env):
    write(tmp_path / "feed.csv", ITEMS)
    read(tmp_path, storage_env, catalog_feed="feed.csv")
    with storage_at(tmp_path, storage_env) as storage, closing(CatalogDatabase(storage)) as catalog:
        catalog.put([Item(item_id=ITEMS[0], available=False)])
    read(tmp_path, storage_env, catalog_feed="feed.csv")
    assert on_sale(tmp_path, storage_env) == ITEMS[1:]


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("{site}/short.csv", "truncated"),
        ("{site}/gone.csv", "status 404"),
        ("{site}/large.csv", "max_upload_mb"),
        ("{site}/", "catalog_feed"),
        ("http://127.0.0.1:{closed}/feed.csv", "could not be fetched"),
    ],
)
def test_a_bad_feed_changes_nothing_and_its_address_stays_secret(tmp_path, site, address, message):
    write(tmp_path / "feed.csv", ITEMS)
    write(tmp_path / "short.csv", ITEMS[:2])
    write(tmp_path / "large.csv", range(100_000))
    read(tmp_path, catalog_feed="feed.csv")
    url = address.format(site=site, closed=free_port()) + "?token=hush"
    with pytest.raises(UserError, match=message) as refusal:
        read(tmp_path, catalog_feed=url, catalog_feed_complete=True, max_upload_mb=1)
    assert "hush" not in str(refusal.value)
    assert on_sale(tmp_path) == ITEMS
