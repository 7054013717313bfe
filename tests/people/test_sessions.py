"""Signing in and out of a real server, and guessing at it."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import sqlalchemy as sa
from argon2 import PasswordHasher

from intently.clock import now
from intently.core.fields import MINUTE
from intently.storage.database.accounts import Accounts, accounts, sessions
from intently.storage.database.attempts import attempts
from tests.support.people import PASSWORD, stranger, try_password
from tests.support.servers import wait_for

# A hash with the least work, since a full one takes a good part of a second.
WEAK = PasswordHasher(1, 8, 1).hash(PASSWORD)
NUMBERS = count()


@pytest.fixture
def name(shop):
    """A new merchandiser's. No wrong password has been counted yet."""
    with shop.storage.database.writing() as connection:
        connection.execute(attempts.delete())
    return Accounts(shop.storage.database).add(f"Zoë {next(NUMBERS)}", "merchandiser", WEAK, 1).name


@pytest.fixture
def client(shop):
    with stranger(shop.api) as client:
        yield client


def is_in(client, **headers):
    return {200: True, 401: False}[client.get("/console/data/setup", headers=headers).status_code]


def at(number):
    """A client's address, as the trusted proxy on loopback would give it."""
    return {"headers": {"X-Forwarded-For": f"192.0.2.{number}"}}


def test_signing_in_sets_guarded_cookies_and_stores_only_hashes(shop, client, name):
    reply = try_password(client, f" {name.upper()} ", headers={"X-Forwarded-Proto": "https"})
    assert reply.json() == {"name": name, "role": "merchandiser"}
    cookies = reply.headers.get_list("set-cookie")
    assert len(cookies) == 2
    for cookie in cookies:
        assert {"HttpOnly", "SameSite=strict", "Secure"} <= set(cookie.split("; "))
    with shop.storage.database.reading() as connection:
        stored = str([connection.execute(table.select()).all() for table in (accounts, sessions)])
    assert not any(secret in stored for secret in (PASSWORD, *client.cookies.values()))
    upgraded = Accounts(shop.storage.database).find(name).password_hash
    assert upgraded.startswith("$argon2id$") and not PasswordHasher().check_needs_rehash(upgraded)


@pytest.mark.parametrize(
    "change",
    [
        "sign out",
        "remove",
        {"role": "viewer"},
        {"suspended": True},
        {"password": "n3w" * 2 + "-secret"},
    ],
)
def test_a_session_ends_at_once(shop, client, name, change):
    try_password(client, name).raise_for_status()
    with stranger(shop.api, cookies=dict(client.cookies)) as copy:
        shop.api.patch(f"/v1/accounts/{name}", json={"role": "merchandiser"}).raise_for_status()
        assert is_in(copy)
        if change == "sign out":
            client.delete("/console").raise_for_status()
        elif change == "remove":
            shop.api.delete(f"/v1/accounts/{name}").raise_for_status()
        else:
            shop.api.patch(f"/v1/accounts/{name}", json=change).raise_for_status()
        assert not is_in(copy)


def test_use_keeps_a_session_alive_but_not_past_its_lifetime(shop, client, name):
    try_password(client, name).raise_for_status()
    own = sessions.c.account == name.lower()

    def set_back(**minutes):
        times = {column: now() - ago * MINUTE for column, ago in minutes.items()}
        with shop.storage.database.writing() as connection:
            connection.execute(sessions.update().where(own).values(times))

    def is_fresh():
        with shop.storage.database.reading() as connection:
            return connection.scalar(sa.select(sessions.c.used_at).where(own)) > now() - MINUTE

    set_back(used_at=119, started_at=719)
    assert is_in(client, **{"X-Intently": "idle"}) and is_in(client, **{"X-Intently": "idle"})
    assert not is_fresh()
    assert is_in(client) and wait_for(is_fresh)
    for used, started in [(121, 121), (0, 721), (-60, -60)]:  # idle, old, and from a wrong clock
        set_back(used_at=used, started_at=started)
        assert not is_in(client)


def test_changing_ones_password_takes_the_present_one(client, name):
    def change(current, new):
        both = {"current_password": current, "new_password": new}
        return client.put("/console/password", json=both)

    try_password(client, name).raise_for_status()
    assert (
        change("not the password", "crème brûlée!").json()["errors"][0]["field"]
        == "current_password"
    )
    assert change(PASSWORD, "short").json()["errors"][0]["field"] == "new_password"
    change(PASSWORD, "crème brûlée!").raise_for_status()
    assert not is_in(client)
    assert try_password(client, name).status_code == 401
    assert try_password(client, name, "cre\u0300me bru\u0302le\u0301e!").status_code == 200


def test_only_the_right_password_learns_that_an_account_is_suspended(shop, client, name):
    shop.api.patch(f"/v1/accounts/{name}", json={"suspended": True}).raise_for_status()
    assert try_password(client, name, "wrong").status_code == 401
    assert try_password(client, name).status_code == 403
    assert not client.cookies


def test_guesses_sent_together_are_counted_whether_or_not_the_name_exists(client, name):
    def guesses(account):
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(lambda _: try_password(client, account, "wrong"), range(8))
            return sorted((one.status_code, one.json()["detail"]) for one in replies)

    answers = guesses(name)
    assert [status for status, _ in answers] == [401] * 5 + [429] * 3
    assert guesses("nobody\x00at all") == answers
    refused = try_password(client, name)
    assert (refused.status_code, 0 < int(refused.headers["retry-after"]) <= 300) == (429, True)
    assert try_password(client, name, **at(2)).status_code == 200


def test_one_client_cannot_try_name_after_name(shop, client, name):
    names = [
        Accounts(shop.storage.database).add(f"{name}-{n}", "viewer", WEAK, 1) for n in range(21)
    ]
    statuses = [try_password(client, one.name, "wrong").status_code for one in names]
    assert statuses == [401] * 20 + [429]


def test_many_strangers_stop_new_browsers_but_not_a_known_one(shop, client, name):
    with stranger(shop.api) as others:
        try_password(client, name).raise_for_status()
        client.delete("/console").raise_for_status()
        strong = Accounts(shop.storage.database).find(name).password_hash
        Accounts(shop.storage.database).change(name, password_hash=WEAK)
        statuses = [try_password(others, name, "wrong", **at(n)).status_code for n in range(31)]
        assert statuses == [401] * 30 + [429]
        assert try_password(client, name).status_code == 429  # it knew another password
        Accounts(shop.storage.database).change(name, password_hash=strong)
        assert try_password(others, name, **at(99)).status_code == 429
        assert try_password(client, name).status_code == 200


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"name": "Secret  Key"}, "name"),
        ({"name": "a/b"}, "name"),
        ({"name": ".."}, "name"),
        ({"name": "a\u202eb"}, "name"),
        ({"name": " "}, "name"),
        ({"role": "owner"}, "role"),
        ({"password": "eleven char"}, "password"),
        ({"password": "abababababab"}, "password"),
        ({"password": "Ada@shop.example"}, "password"),
        ({"password": PASSWORD * 100}, "password"),
    ],
)
def test_an_unfit_account_is_refused_by_its_field(shop, wrong, field):
    account = {"name": "ada@shop.example", "role": "viewer", "password": PASSWORD} | wrong
    reply = shop.api.post("/v1/accounts", json=account)
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, field)
    assert account["password"] not in reply.text
