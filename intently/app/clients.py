"""Which client a request with the public key comes from."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address

from crawleruseragents import CRAWLER_USER_AGENTS_DATA
from fastapi import Request

from intently.core.clients import CRAWLER, client_id
from intently.core.fields import DAY

_LONGEST_ADDRESS, _LONGEST_AGENT = 64, 500
_REMEMBERED = 10_000

# A shop's own app or test suite names one of these, so they are bounded like any browser.
_TOOLS = {"http-library", "browser-automation"}
_CRAWLING_TOOLS = re.compile("crawl|scrap|track", re.IGNORECASE)
_CRAWLERS = [
    re.compile(one["pattern"])
    for one in CRAWLER_USER_AGENTS_DATA
    if not _TOOLS.intersection(one.get("tags", ())) or _CRAWLING_TOOLS.search(one["pattern"])
]


@lru_cache(_REMEMBERED)
def is_crawler(user_agent: str) -> bool:
    return any(pattern.search(user_agent) for pattern in _CRAWLERS)


class Clients:
    def __init__(
        self, proxies: Sequence[IPv4Network | IPv6Network], keyed_hash: Callable[[str], bytes]
    ) -> None:
        self._proxies = proxies
        self._keyed_hash = keyed_hash
        self._party = lru_cache(_REMEMBERED)(self._read_address)

    def client(self, request: Request, time: int) -> int:
        """The number that is stored in place of the address, or CRAWLER."""
        if is_crawler(request.headers.get("user-agent", "")[:_LONGEST_AGENT]):
            return CRAWLER
        # No id holds a control character, so this is nobody's pseudonym.
        return client_id(time, self._keyed_hash(f"{time // DAY}\x1f{self.address(request)}"))

    def address(self, request: Request) -> str:
        """The nearest address that is no trusted proxy. Anything before it may be made up."""
        peer = request.scope.get("client")
        address, trusted = self._party(peer[0] if peer else "")
        if trusted:
            for hop in reversed(",".join(request.headers.getlist("x-forwarded-for")).split(",")):
                if hop := hop.strip():
                    address, trusted = self._party(hop[:_LONGEST_ADDRESS])
                if not trusted:
                    break
        return address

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
