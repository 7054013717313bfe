"""Why a call to Redis failed, in words that say what to do.

Redis's own texts may quote a command's arguments, so only their first word is passed on.
"""

import logging
import os
import socket
import ssl

log = logging.getLogger("intently")

NO_ANSWER = "Redis does not answer in time."
CLOSED = "Redis closed the connection."
NOT_REDIS = "What redis_url names does not answer as Redis does."

_PASSWORD = "Redis refuses the user or password in redis_url."
_CLUSTER = "This Redis is a cluster: start redis_url with redis+cluster:// or rediss+cluster://."
_MOVING = "The Redis cluster is moving data between its nodes."
_REPLIES = {
    "OOM": "Redis is full: see that a worker is archiving events, or raise maxmemory.",
    "MISCONF": "Redis cannot write to its disk, which may be full.",
    "LOADING": "Redis is still loading its data.",
    "BUSY": "Redis is busy with another program's script.",
    "READONLY": "This Redis is a replica, and takes no writes.",
    "MASTERDOWN": "This Redis is a replica that has lost its master.",
    "NOREPLICAS": "Redis has too few replicas to take writes.",
    "NOAUTH": "Redis needs a password: put it in redis_url.",
    "WRONGPASS": _PASSWORD,
    "NOPERM": "The Redis user may not run a command, or use a key, that Intently needs.",
    "DENIED": "Redis is in protected mode: give it a password.",
    "MOVED": _CLUSTER,
    "CROSSSLOT": _CLUSTER,
    "CLUSTERDOWN": "The Redis cluster is down.",
    "ASK": _MOVING,
    "TRYAGAIN": _MOVING,
}
# These all have the code ERR.
_PHRASES = {
    "without any password configured": "Redis has no password: take it out of redis_url.",
    "DB index is out of range": "Redis has no database with the number in redis_url.",
    "max number of clients": "Redis has too many clients: raise maxclients.",
    "not allowed in cluster mode": _CLUSTER,
    "unknown command": "Redis lacks a command that Intently needs. Is it a Sentinel?",
}


def refusal(reply: object) -> str:
    text = str(reply)
    code = text.partition(" ")[0].lstrip("-")
    phrases = (message for phrase, message in _PHRASES.items() if phrase in text)
    unknown = f"Redis refuses a command ({code if code.isupper() else 'ERR'})."
    return _REPLIES.get(code) or next(phrases, unknown)


def unreachable(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            "Redis's certificate is not trusted, has expired or is for another host: "
            "name its authority with ssl_ca_certs in redis_url."
        )
    if isinstance(error, ssl.SSLError):
        return f"TLS with Redis failed ({error.reason})."
    if isinstance(error, socket.gaierror):
        return "Redis cannot be reached: its host name is unknown."
    return (
        f"Redis cannot be reached: {os.strerror(error.errno) if error.errno else 'no connection'}."
    )


def warn_of_losses(info: bytes) -> None:
    """About settings, as INFO shows them, under which Redis drops acknowledged events."""
    if b"aof_enabled:0" in info:
        log.warning("Redis has appendonly off: its crash would lose the events not yet archived.")
    if b"maxmemory_policy:allkeys" in info:
        log.warning(
            "Redis has an allkeys maxmemory-policy: when full, it would drop events not yet "
            "archived. Set it to noeviction or volatile-lru."
        )
