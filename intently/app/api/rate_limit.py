"""An allowance for each client of the public key, kept in this process."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address
from time import monotonic

from fastapi import HTTPException, Request

# The client that has been quiet for longest is forgotten first, and starts afresh.
_MOST_CLIENTS = 50_000
_EVENTS_A_REQUEST = 10
_LONGEST_ADDRESS = 64


class RateLimit:
    """A bucket holds a minute's requests, and fills evenly."""

    def __init__(self, per_minute: int, proxies: Sequence[IPv4Network | IPv6Network]) -> None:
        self._per_minute = per_minute
        self._proxies = proxies
        self._full_at: OrderedDict[str, float] = OrderedDict()
        self._party = lru_cache(10_000)(self._read_address)

    def admit(self, request: Request) -> None:
        if self._per_minute and (wait := self._spend(self._client(request), 1, or_wait=True)):
            detail = f"The public key allows each client {self._per_minute:,} requests a minute."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait))})

    def charge(self, request: Request, events: int) -> None:
        """A batch counts as several requests. The client waits for them afterwards."""
        if self._per_minute and events > _EVENTS_A_REQUEST:
            self._spend(self._client(request), events / _EVENTS_A_REQUEST - 1, or_wait=False)

    def _spend(self, client: str, requests: float, *, or_wait: bool) -> float:
        """Returns 0, or the seconds until the client can afford this."""
        time = monotonic()
        owed = max(self._full_at.get(client, 0) - time, 0) + requests * 60 / self._per_minute
        if or_wait and owed > 60:
            return owed - 60
        self._full_at[client] = time + owed
        self._full_at.move_to_end(client)
        if len(self._full_at) > _MOST_CLIENTS:
            self._full_at.popitem(last=False)
        return 0

    def _client(self, request: Request) -> str:
        """The nearest address that is no trusted proxy. Anything before it may be made up."""
        peer = request.scope.get("client")
        client, trusted = self._party(peer[0] if peer else "")
        if trusted:
            for hop in reversed(",".join(request.headers.getlist("x-forwarded-for")).split(",")):
                if hop := hop.strip():
                    client, trusted = self._party(hop[:_LONGEST_ADDRESS])
                if not trusted:
                    break
        return client

    def _read_address(self, text: str) -> tuple[str, bool]:
        """Who an address stands for, and whether that is a trusted proxy."""
        if text.startswith("[") or text.count(":") == 1:  # some load balancers add the port
            text = text[1:].partition("]")[0] if text[0] == "[" else text.partition(":")[0]
        try:
            address = ip_address(text)
        except ValueError:
            return "unknown", False
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        # One subscriber has the whole lower half of an IPv6 address to choose from.
        return address.packed[:8].hex(), any(address in network for network in self._proxies)
