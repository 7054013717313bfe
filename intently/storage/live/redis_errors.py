"""Why a call to Redis failed, in words that say what to do.

Redis's own texts may quote an address or a command's arguments, so they are never passed on.
"""

import os
import socket
import ssl

from redis import exceptions

READ_ONLY = "This Redis is a replica, and takes no writes."
_RIGHTS = "The Redis user may not run a command, or use a key, that Intently needs."
_CLUSTER = "This Redis is a cluster: start redis_url with redis+cluster:// or rediss+cluster://."
_MOVING = "The Redis cluster is moving data between its nodes."
_PASSWORD = "Redis needs a password: put it in redis_url."
_DOWN = "The Redis cluster is down."
# By a part of the error's text, since Redis 6.2 puts a script's line number before the code.
_MESSAGES = {
    "MasterNotFound": "No Sentinel names the master that redis_url asks for.",
    "OOM ": "Redis is full: see that a worker is archiving events, or raise maxmemory.",
    "MISCONF": "Redis cannot write to its disk, which may be full.",
    "LOADING": "Redis is still loading its data.",
    "BUSY ": "Redis is busy with another program's script.",
    "READONLY": READ_ONLY,
    "previous master": READ_ONLY,
    "MASTERDOWN": "This Redis is a replica that has lost its master.",
    "NOREPLICAS": "Redis has too few replicas to take writes.",
    "NOAUTH": _PASSWORD,
    "unauthenticated": _PASSWORD,
    "WRONGPASS": "Redis refuses the user or password in redis_url.",
    "without any password configured": "Redis has no password: take it out of redis_url.",
    "NOPERM": _RIGHTS,
    "user executing the script": _RIGHTS,
    "ACL failure": _RIGHTS,
    "DENIED": "Redis is in protected mode: give it a password.",
    "MOVED": _CLUSTER,
    "CROSSSLOT": _CLUSTER,
    "not allowed in cluster mode": _CLUSTER,
    "cluster support disabled": "This Redis is no cluster: take +cluster out of redis_url.",
    "CLUSTERDOWN": _DOWN,
    "SlotNotCovered": _DOWN,
    "TRYAGAIN": _MOVING,
    "TTL exhausted": _MOVING,
    "DB index is out of range": "Redis has no database with the number in redis_url.",
    "max number of clients": "Redis has too many clients: raise maxclients.",
    "unknown command": "Redis lacks a command that Intently needs. Is it a Sentinel?",
    "CERTIFICATE_REQUIRED": "Redis needs a client's certificate: add ssl_certfile to redis_url.",
    "InvalidResponse": "What redis_url names does not answer as Redis does.",
}


def explain(error: BaseException | bytes) -> str:
    """For an error of redis-py's, or the text of one that a script has caught."""
    if isinstance(error, bytes):
        error = exceptions.ResponseError(error.decode(errors="replace"))
    code = getattr(error, "status_code", None) or "ERR"
    text = f"{type(error).__name__} {code} {error}"
    if known := next((message for sign, message in _MESSAGES.items() if sign in text), None):
        return known
    match error:
        case exceptions.TimeoutError() | TimeoutError():
            return "Redis does not answer in time."
        case ssl.SSLCertVerificationError():
            return (
                "Redis's certificate is not trusted, has expired or is for another host: "
                "name its authority with ssl_ca_certs in redis_url."
            )
        case ssl.SSLError():
            return f"TLS with Redis failed ({error.reason})."
        case socket.gaierror():
            return "Redis cannot be reached: its host name is unknown."
        case OSError() if not isinstance(error, ConnectionResetError | BrokenPipeError):
            why = os.strerror(error.errno) if error.errno else "no connection"
            return f"Redis cannot be reached: {why}."
        case exceptions.ResponseError():
            return f"Redis refuses a command ({code})."
    if cause := error.__cause__ or error.__context__:
        return explain(cause)
    if isinstance(error, exceptions.RedisClusterException):
        return "No node of the Redis cluster can be reached."
    return "Redis closed the connection. Does it need TLS, or a client's certificate?"
