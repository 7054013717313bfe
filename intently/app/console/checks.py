"""The data checks of the latest training, whether or not it left a snapshot."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel

from intently.core.errors import UserError
from intently.core.snapshot.summary import Finding
from intently.storage.database.erasures import read_erasures
from intently.storage.database.state import Document
from intently.storage.snapshots import Snapshots
from intently.storage.storage import Storage

# Each of its examples is a visitor's id, and then counts in brackets.
_NAMES_PEOPLE = "bot_like_visitors"


class Checked(BaseModel):
    created: datetime
    snapshot: str | None = None  # None if the training was refused
    checks: list[Finding]


class Refused(Document, name="refused-training"):
    """The latest training's checks, if it was refused. They never expire, so they name nobody."""

    checked: Checked | None = None


def keep_refused(storage: Storage, checks: Sequence[Finding] | None) -> None:
    """Keep a refused training's checks. None clears them, after a training that succeeded."""
    kept = [
        one.model_copy(update={"examples": []}) if one.name == _NAMES_PEOPLE else one
        for one in checks or ()
    ]
    with Refused.changing(storage.database) as refused:
        refused.checked = (
            None if checks is None else Checked(created=datetime.now(UTC), checks=kept)
        )


def latest_checks(storage: Storage) -> Checked | None:
    if refused := Refused.read(storage.database).checked:
        return refused
    snapshots = Snapshots(storage)
    for snapshot_id in reversed(snapshots.ids()):
        with suppress(UserError):  # the list of snapshots says which are damaged
            made = snapshots.manifest(snapshot_id)
            checks = without_erased(made.checks, storage)
            return Checked(created=made.created, snapshot=snapshot_id, checks=checks)
    return None


def without_erased(checks: Sequence[Finding], storage: Storage) -> list[Finding]:
    """A snapshot is never edited, so it may name someone who has been erased since."""

    def screened(finding: Finding) -> Finding:
        erasures = read_erasures(storage)
        kept = [one for one in finding.examples if not erasures.erased_at(one.rpartition(" (")[0])]
        return finding.model_copy(update={"examples": kept})

    return [screened(one) if one.name == _NAMES_PEOPLE and one.examples else one for one in checks]
