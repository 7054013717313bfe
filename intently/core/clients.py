"""A client is the address that a request with the public key comes from, on one day.

Anyone can make up visitor ids, so what pages add to models and earnings is bounded by client.
"""

from intently.core.fields import DAY

# What one client adds in a day, at most.
MAX_VISITORS = 3
MAX_SESSIONS = 5
MAX_EVENTS = 300
MAX_REPEATS = 5  # of one type of event on one item
MAX_UNITS = 100  # bought; the purchase that reaches this is the last one to count
MAX_LISTS = 300

# Stands for every known crawler. Their events shape only their own lists.
CRAWLER = -1

# So short that even with the key, hundreds of addresses fit each hash.
HASH_BYTES = 3


def client_id(time: int, address_hash: bytes = bytes(HASH_BYTES)) -> int:
    """The day, followed by the start of a keyed hash of the address and that day.

    With no hash, it is the day's lowest id.
    """
    return int.from_bytes((time // DAY).to_bytes(4) + address_hash[:HASH_BYTES])
