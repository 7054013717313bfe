"""Accounts, sessions and counted attempts, in both databases and across a restore."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from intently.app.web.demo_entry import Entry
from intently.core.fields import DAY, MINUTE
from intently.offline.backup import back_up
from intently.offline.restore import restore
from intently.storage.database.accounts import Accounts, Lifetime
from intently.storage.database.attempts import Bucket, refund, spend
from intently.storage.errors import Conflict
from intently.upgrade.folder import upgrade
from tests.support.storage import storage_at

LIFETIME, TIME = Lifetime(DAY, DAY), 20_000 * DAY


def test_admins_who_remove_each_other_at_once_leave_one(storage):
    people = Accounts(storage.database)
    names = [people.add(f"Admin {n}", "admin", "hash", TIME).name for n in range(4)]

    def remove(name):
        with suppress(Conflict):
            people.delete(name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(remove, names))
    [last] = people.all()
    with pytest.raises(Conflict, match="name already"):
        people.add(last.name.upper(), "viewer", "hash", TIME)
    people.add("away", "admin", "hash", TIME)
    people.change("away", suspended=True)
    for change in ({"role": "viewer"}, {"suspended": True}):
        with pytest.raises(Conflict, match="last admin"):
            people.change(last.name, **change)
    assert people.change(last.name, password_hash="new") and people.delete("away")


def test_a_password_that_changed_while_it_was_checked_starts_no_session(storage):
    people = Accounts(storage.database)
    checked = people.add("ada", "viewer", "old", TIME)
    assert people.start_session(checked, "old", "first", TIME, LIFETIME)
    assert people.session("first", TIME, LIFETIME) == ("ada", "viewer", TIME)
    people.change("ada", password_hash="new")
    assert not people.start_session(checked, "old", "second", TIME, LIFETIME)
    assert not people.change_own_password(checked, "mine")
    assert [people.session(one, TIME, LIFETIME) for one in ("first", "second")] == [None, None]
    assert people.find("a\x00da") is None


def test_attempts_run_out_and_come_back(storage):
    def attempt(*buckets, time=TIME):
        return spend(storage.database, buckets, lambda: time)

    small, large = Bucket("a", 3, MINUTE), Bucket("b", 4, MINUTE)
    with ThreadPoolExecutor(6) as pool:
        waits = pool.map(lambda _: attempt(small, large), range(6))
    assert sorted(waits) == [0] * 3 + [MINUTE] * 3
    assert [attempt(large) for _ in range(2)] == [0, MINUTE]
    refund(storage.database, [large])
    assert attempt(large) == 0
    assert [attempt(small, time=TIME + MINUTE) for _ in range(2)] == [0, MINUTE]
    assert attempt(small, time=TIME - 365 * DAY) == 0  # the clock had been a year ahead


@pytest.mark.parametrize(("overtaking", "wait"), [(2, 0), (3, MINUTE)])
def test_an_attempt_that_later_ones_overtake_is_judged_as_the_last(storage, overtaking, wait):
    database, buckets, others = storage.database, [Bucket("a", 3, MINUTE)], []

    def clock():
        if others:
            return TIME + 1
        others.extend(spend(database, buckets, lambda: TIME + 1) for _ in range(overtaking))
        return TIME

    assert spend(database, buckets, clock) == wait
    assert others == [0] * overtaking


def test_a_restore_lets_nobody_in_until_they_are_resumed(tmp_path):
    with storage_at(tmp_path / "old") as old:
        people = Accounts(old.database)
        ada, _ = (people.add(name, "admin", f"hash of {name}", TIME) for name in ("ada", "left"))
        people.start_session(ada, ada.password_hash, "the-token-hash", TIME, LIFETIME)
        back_up(old, tmp_path / "backup")
        assert people.session("the-token-hash", TIME, LIFETIME)
    assert b"the-token-hash" not in (tmp_path / "backup" / "intently.db").read_bytes()
    assert restore(tmp_path / "backup", tmp_path / "new", None, upgrade).suspended_accounts == 2
    with storage_at(tmp_path / "new") as new:
        people = Accounts(new.database)
        assert people.session("the-token-hash", TIME, LIFETIME) is None
        assert not people.start_session(ada, ada.password_hash, "another", TIME, LIFETIME)
        assert people.delete("left")
        people.change("ada", suspended=False)
        assert people.start_session(ada, ada.password_hash, "another", TIME, LIFETIME)


def test_a_demo_that_others_can_reach_has_no_link_that_signs_in(tmp_path):
    with storage_at(tmp_path) as storage:
        assert Entry(storage, "0.0.0.0").path == "/console"
