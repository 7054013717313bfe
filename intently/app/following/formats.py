"""What two instances must agree on."""

from intently.app.catalog import tables
from intently.app.earnings import batch
from intently.app.following import protocol
from intently.app.privacy import erasures, pseudonyms
from intently.app.snapshot import format as snapshot
from intently.app.store import protocol as store

FORMATS: dict[str, int] = {
    "following": protocol.FORMAT,
    "catalog": tables.FORMAT,
    "erasures": erasures.FORMAT,
    "pseudonyms": pseudonyms.FORMAT,
    "served": batch.FORMAT,
    "snapshot": snapshot.FORMAT,
    "store": store.FORMAT,
}
