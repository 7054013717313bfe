"""What `redis_url` says: one server, Sentinels or a Cluster, and how to log in."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from intently.core.errors import UserError

# A host and a port, or the path of a Unix socket and 0.
Address = tuple[str, int]

_URL = re.compile(
    r"(?:unix|(?:redis|valkey)(?P<tls>s)?(?:\+(?P<kind>sentinel|cluster))?)://"
    r"(?:(?P<user>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?"
    r"(?P<hosts>[^/?#@]*)(?P<path>[^?#@]*)(?:\?(?P<query>[^#]*))?"
)
_TLS_OPTIONS = {
    "ssl_ca_certs",
    "ssl_certfile",
    "ssl_keyfile",
    "ssl_check_hostname",
    "ssl_cert_reqs",
}
_SENTINEL_OPTIONS = {"sentinel_username", "sentinel_password"}


@dataclass(frozen=True)
class RedisUrl:
    addresses: list[Address]
    cluster: bool
    master: str | None  # its name among the Sentinels at `addresses`
    database: int
    tls: ssl.SSLContext | None
    login: dict[str, Any] = field(repr=False)
    sentinel_login: dict[str, Any] = field(repr=False)


def parse_url(url: str) -> RedisUrl:
    try:
        return _parse(url.strip())
    except ValueError:  # its text may quote the password
        raise UserError(
            "redis_url must look like redis://HOST:6379/0, redis+cluster://HOST:6379,HOST:6379 or "
            "redis+sentinel://HOST:26379,HOST:26379/MASTER. Start it with rediss for TLS, and put "
            "USER:PASSWORD@ before the hosts, with any / ? # or % in it percent-encoded."
        ) from None


def _parse(url: str) -> RedisUrl:
    if not (parts := _URL.fullmatch(url)):
        raise ValueError
    kind, master = parts["kind"], None
    pairs = (pair.partition("=") for pair in (parts["query"] or "").split("&") if pair)
    options = {name: unquote(value) for name, _, value in pairs}
    known = {"db"} | (_TLS_OPTIONS if parts["tls"] else set())
    known |= _SENTINEL_OPTIONS if kind == "sentinel" else set()
    if options.keys() - known:
        raise UserError(f"This kind of redis_url takes only: {', '.join(sorted(known))}.")
    if url.startswith("unix"):
        addresses, path = [(unquote(parts["path"]), 0)], ""
    else:
        port = 26379 if kind == "sentinel" else 6379
        addresses = [_address(host, port) for host in parts["hosts"].split(",")]
        path = parts["path"].strip("/")
    if kind == "sentinel":
        master, _, path = path.partition("/")
    database = int(path or options.get("db", "0"))
    if master == "" or (len(addresses) > 1 and not kind) or (database and kind == "cluster"):
        raise ValueError
    return RedisUrl(
        addresses,
        kind == "cluster",
        master and unquote(master),
        database,
        _tls(options) if parts["tls"] else None,
        _login(unquote(parts["user"] or ""), unquote(parts["password"] or "")),
        _login(options.get("sentinel_username", ""), options.get("sentinel_password", "")),
    )


def _address(text: str, default_port: int) -> Address:
    parts = urlsplit(f"//{text}")
    if not parts.hostname:
        raise ValueError
    parts.hostname.encode("idna")  # or each connection would raise
    return parts.hostname, parts.port or default_port


def _login(user: str, password: str) -> dict[str, Any]:
    return {"username": user or None, "password": password or None}


def _tls(options: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca_certs"))
        if certificate := options.get("ssl_certfile"):
            context.load_cert_chain(certificate, options.get("ssl_keyfile"), password="")
    except OSError as error:
        raise UserError(
            f"A certificate or key that redis_url names cannot be read: {error.strerror}."
        ) from None
    # From 3.13, Python refuses an authority without extensions that `openssl req` leaves out.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if options.get("ssl_check_hostname", "").lower() == "false":
        context.check_hostname = False
    if options.get("ssl_cert_reqs", "").lower() == "none":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
