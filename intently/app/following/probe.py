"""Whether two instances share a Redis. Addresses cannot tell, so one writes and the other reads."""

import asyncio
import re
import secrets

from intently.app.following.main import Main
from intently.app.following.protocol import Found, Mismatch, Unreachable, fingerprint
from intently.app.settings import Settings
from intently.app.store.protocol import FORMAT, StoreUnavailable
from intently.app.store.redis_nodes import Nodes
from intently.app.store.redis_url import parse_url

_SHARD = 0
_KEY = f"intently:{FORMAT}:{{{_SHARD}}}:probe:"
_LIFETIME_SECONDS = 60


def check_shared(settings: Settings, main: Main) -> None:
    token = secrets.token_hex(16)
    try:
        asyncio.run(_call(settings, "SET", _KEY + token, 1, "EX", _LIFETIME_SECONDS))
    except StoreUnavailable as error:
        raise Unreachable(f"Redis cannot be compared with the main instance's. {error}") from None
    if not Found.model_validate_json(main.read("POST", "probe", json={"token": token})).found:
        raise Mismatch(
            "The main instance uses another Redis, or none, so events sent here would never be "
            "archived. Give both the same redis_url."
        )


async def is_there(settings: Settings, token: str) -> bool:
    return bool(settings.redis_url and await _call(settings, "DEL", _KEY + token))


def redis_fingerprint(settings: Settings) -> str:
    """The same after a change of password."""
    return fingerprint(re.sub("//.*@", "//", _url(settings)))


def _url(settings: Settings) -> str:
    assert settings.redis_url
    return settings.redis_url.get_secret_value()


async def _call(settings: Settings, *command: str | int) -> object:
    nodes = Nodes(parse_url(_url(settings)), {})
    try:
        return await nodes.call(_SHARD, command)
    finally:
        await nodes.close()
