"""A live profile's bytes: one entry for each event, which a kernel reads without Python.

An entry is a header (key, time, hash of the session or 0, kind, length of the text; little
endian) and the text: the item id, menu entry, preference, or search words.
An entry with no text is read as no event. A refund leaves one, so that its repeat is known.
"""

import struct
from typing import Any, NamedTuple

from pydantic_core import to_json

from intently.core.events import KINDS, REFUND, Kind, digest
from intently.core.fields import DAY

PROFILE_EVENTS = 500
# Room for that many events on the longest ASCII ids. Only longer texts make a profile hold fewer.
PROFILE_BYTES = 150_000
PROFILE_LIFETIME = 30 * DAY

HEADER = struct.Struct("<qqqBH")
KEY_BYTES = 8
KIND_AT = 24


# A session id is unique only within its visitor, and a customer's profile may hold several
# visitors. So the low bits of a session's hash come from the visitor.
VISITOR_BITS = 0xFFFF


class Write(NamedTuple):
    owner: str
    entry: bytes  # for the owner's profile
    record: bytes  # for the stream: the whole event, as JSON
    # An entry's key. If the profile has that entry from within RETRY_WINDOW, this is its retry.
    repeats: bytes = b""


def session_hash(visitor_id: str, session_id: str | None) -> int:
    if not session_id:
        return 0
    return (digest(session_id) & ~VISITOR_BITS) | (digest(visitor_id) & VISITOR_BITS)


def to_write(record: dict[str, Any]) -> Write:
    """What to store for an `Event.record()`."""
    if record["type"] == REFUND:
        kind, thing = Kind.CONTEXT, ""
    else:
        kind = KINDS[record["type"]]
        thing = record["item_id" if kind <= Kind.PURCHASE else "value"]
    text = (" ".join(thing.lower().split()) if kind == Kind.SEARCH else thing).encode()
    session = session_hash(record["visitor_id"], record.get("session_id"))
    header = HEADER.pack(record["key"], record["timestamp"], session, kind, len(text))
    return Write(record.get("user_id") or record["visitor_id"], header + text, to_json(record))


def keep_latest(profile: bytes) -> bytes:
    """Cut a profile to its latest events; of one instant, the later arrivals stay."""
    if len(profile) <= PROFILE_EVENTS * HEADER.size:
        return profile
    spans, start = [], 0
    while start < len(profile):
        _, time, _, _, length = HEADER.unpack_from(profile, start)
        spans.append((time, start, start + HEADER.size + length))
        start += HEADER.size + length
    latest = [profile[start:end] for _, start, end in sorted(spans)[-PROFILE_EVENTS:]]
    first, size = 0, sum(map(len, latest))
    while size > PROFILE_BYTES:
        first, size = first + 1, size - len(latest[first])
    return b"".join(latest[first:])
