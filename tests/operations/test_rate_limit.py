"""The allowance of the public key, and who counts as one client."""

from ipaddress import ip_network

import pytest
from fastapi import HTTPException, Request

from intently.app.clients import Clients
from intently.app.rate_limit import RateLimit

PROXY = "10.0.0.1"
ADDRESS = Clients([ip_network("10.0.0.0/8")], str.encode).address


def request(peer, *forwarded):
    headers = [(b"x-forwarded-for", one.encode()) for one in forwarded]
    return Request({"type": "http", "client": (peer, 1234), "headers": headers})


def admitted(limit, one):
    try:
        limit.admit(one)
    except HTTPException as refusal:
        assert refusal.status_code == 429
        return False
    return True


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("192.0.2.1",), ("192.0.2.2",), False),
        (("192.0.2.1", "198.51.100.1"), ("192.0.2.1", "198.51.100.2"), True),
        ((PROXY, "192.0.2.1"), (PROXY, "192.0.2.2"), False),
        ((PROXY, "198.51.100.1, 192.0.2.1"), (PROXY, "198.51.100.2", "192.0.2.1"), True),
        ((PROXY, "192.0.2.1, 10.0.0.7"), (PROXY, "192.0.2.2, 10.0.0.7"), False),
        ((PROXY, "192.0.2.1:5001"), (PROXY, "192.0.2.1:5002"), True),
        ((PROXY, "192.0.2.1:5001"), (PROXY, "192.0.2.2:5001"), False),
        ((PROXY, "[2001:db8::1]:5001"), ("2001:db8::2",), True),
        (("2001:db8:0:1::1",), ("2001:db8:0:2::1",), False),
        (("::ffff:192.0.2.1",), ("::ffff:192.0.2.2",), False),
        ((PROXY, "made up"), (PROXY, "made up again"), True),
    ],
)
def test_a_client_is_the_nearest_address_that_is_no_trusted_proxy(first, second, same):
    limit = RateLimit(1, ADDRESS)
    assert admitted(limit, request(*first))
    assert admitted(limit, request(*second)) != same


def test_ten_events_count_as_a_request_and_zero_is_no_limit():
    limit, one = RateLimit(5, ADDRESS), request("192.0.2.1")
    limit.admit(one)
    limit.charge(one, 30)
    assert [admitted(limit, one) for _ in range(3)] == [True, True, False]
    assert all(admitted(RateLimit(0, ADDRESS), one) for _ in range(3))
