"""From a served list to the inbox."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from intently.app.earnings import recorder
from intently.app.earnings.inbox import Inbox
from intently.app.earnings.recorder import Recorder
from intently.core.errors import UserError


def test_a_batch_can_go_to_another_sink_names_nobody_and_may_be_delivered_twice(books):
    sent = []
    follower = Recorder(books.settings, sent.append)
    books.serve("visitor-ann", placement="home", user_id="customer-1", recorder=follower)
    books.serve("visitor-ann", recorder=follower)
    books.serve("visitor-ann", at=books.time, recorder=follower)
    books.run(follower.close())
    [batch] = sent
    assert json.loads(batch)["format"] == 1
    assert b"visitor-ann" not in batch and b"customer-1" not in batch
    with closing(Inbox(books.settings)) as inbox:
        inbox.add(batch)
        inbox.add(batch)
    assert books.figures("served") == (2,)


def test_lists_are_served_while_the_inbox_is_locked_and_recorded_afterwards(books, caplog):
    books.serve()
    books.settle()
    with closing(sqlite3.connect(books.settings.data / "served.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        books.serve()
        books.run(books.recorder.write())
        books.serve()
    assert "locked" in caplog.text
    assert books.figures("served") == (3,)


def test_on_a_full_disk_memory_is_bounded_and_the_log_says_so_once(books, caplog, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_SERVED_BYTES", 5000)
    monkeypatch.setattr(recorder, "MAX_SHOWN", 5)
    sent, full = [], True
    stuck = Recorder(
        books.settings,
        lambda batch: Path("/dev/full").write_bytes(batch) if full else sent.append(batch),
    )
    for _ in range(50):
        stuck.shown([books.serve(recorder=stuck)])
        books.run(stuck.write())
    full = False
    books.run(stuck.write())
    assert caplog.text.count("No space left") == 1
    assert [(len(one["served"]), len(one["shown"])) for one in map(json.loads, sent)] == [
        (1, 1),
        (10, 5),
    ]


def test_without_a_worker_the_oldest_batches_make_room(books):
    with closing(Inbox(books.settings, max_bytes=30)) as inbox:
        for letter in b"abcde":
            inbox.add(bytes([letter]) * 10)
        assert inbox.oldest(1000)[0] == [b"c" * 10, b"d" * 10, b"e" * 10]


def test_a_damaged_batch_is_dropped_and_one_of_a_later_release_is_kept(books):
    with closing(Inbox(books.settings)) as inbox:
        inbox.add(b'{"format": 1, "served": [[')
        books.serve()
        assert books.figures("served") == (1,)
        inbox.add(b'{"format": 2}')
        with pytest.raises(UserError, match="has format 2"):
            books.settle()
        assert inbox.oldest(1000)[0] == [b'{"format": 2}']
