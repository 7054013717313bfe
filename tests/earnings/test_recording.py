"""From a served list to the live store, and on to the worker."""

import json
from contextlib import closing

import pytest
import redis

from intently.app.earnings import recorder
from intently.app.earnings.batch import FORMAT
from intently.core.errors import UserError
from intently.offline.earnings import crediting
from intently.storage.errors import StorageUnavailable
from tests.earnings.books import Books
from tests.support.cluster import Postgres, started


def waiting(books):
    return books.run(books.engine.store.served(10**6)).records


def test_a_batch_names_nobody_and_may_be_delivered_twice(books):
    books.serve("visitor-ann", placement="home", user_id="customer-1")
    books.serve("visitor-ann")
    books.serve("visitor-ann", at=books.time)
    books.run(books.recorder.write())
    [batch] = waiting(books)
    assert b"visitor-ann" not in batch and b"customer-1" not in batch
    for _ in range(2):
        books.run(books.engine.store.add_served(batch))
        assert books.figures("served") == (2,)
    assert waiting(books) == []


def test_a_round_takes_a_backlog_larger_than_one_read(books, monkeypatch):
    monkeypatch.setattr(crediting, "_BYTES_AT_ONCE", 200)
    for _ in range(9):
        books.serve()
        books.run(books.recorder.write())
    assert books.figures("served") == (9,)


def test_recording_goes_on_while_the_database_is_down(tmp_path):
    with started(Postgres) as server:
        env = {"INTENTLY_DATABASE_URL": server.new_database()}
        with closing(Books(tmp_path, env=env)) as books:
            books.serve()
            server.kill()
            with pytest.raises(StorageUnavailable):
                books.settle()
            assert len(waiting(books)) == 1
            server.start()
            assert books.figures("served") == (1,)


def test_while_the_live_store_is_full_memory_is_bounded_and_the_log_says_so_once(
    tmp_path, redis_url, caplog, monkeypatch
):
    monkeypatch.setattr(recorder, "MAX_SERVED_BYTES", 5000)
    monkeypatch.setattr(recorder, "MAX_SHOWN", 5)
    books = Books(tmp_path, env={"INTENTLY_REDIS_URL": redis_url})
    with closing(books), redis.from_url(redis_url) as server:
        server.config_set("maxmemory", 1)
        try:
            for _ in range(50):
                books.recorder.shown([books.serve(None)])
                books.run(books.recorder.write())
        finally:
            server.config_set("maxmemory", 0)
        books.run(books.recorder.write())
        sent = map(json.loads, waiting(books))
        assert [(len(one["served"]), len(one["shown"])) for one in sent] == [(1, 1), (10, 5)]
    assert caplog.text.count("cannot be recorded") == 1


def test_a_damaged_batch_is_dropped_and_one_of_a_later_release_is_kept(books):
    books.run(books.engine.store.add_served(b'{"served": [['))
    books.serve()
    assert books.figures("served") == (1,)
    later = json.dumps({"format": FORMAT + 1}).encode()
    books.run(books.engine.store.add_served(later))
    with pytest.raises(UserError, match=f"has format {FORMAT + 1}"):
        books.settle()
    assert waiting(books) == [later]
