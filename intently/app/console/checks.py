"""The data checks of the latest training, whether or not it left a snapshot."""

from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime

from pydantic import BaseModel, ValidationError

from intently.core.errors import UserError, check_format
from intently.settings import Settings
from intently.storage.database.erasures import Erasures
from intently.storage.files import replace_text
from intently.storage.snapshot_format import Finding
from intently.storage.snapshots import Snapshots

FORMAT = 1
FILE = "checks.json"
# Each of its examples is a visitor's id, and then counts in brackets.
_NAMES_PEOPLE = "bot_like_visitors"


class Checked(BaseModel):
    format: int = FORMAT
    created: datetime
    snapshot: str | None = None  # None if the training was refused
    checks: list[Finding]


def keep_refused(settings: Settings, checks: Sequence[Finding]) -> None:
    """The file never expires, so it names nobody."""
    kept = [
        one.model_copy(update={"examples": []}) if one.name == _NAMES_PEOPLE else one
        for one in checks
    ]
    checked = Checked(created=datetime.now(UTC), checks=kept)
    replace_text(settings.path(FILE), checked.model_dump_json())


def latest_checks(settings: Settings, snapshots: Snapshots) -> Checked | None:
    found = []
    # The next refusal replaces a file that is missing or damaged.
    with suppress(FileNotFoundError, ValidationError):
        found.append(Checked.model_validate_json(settings.path(FILE).read_bytes()))
        check_format(FILE, found[0].format, FORMAT)
    for snapshot_id in reversed(snapshots.ids()):
        with suppress(UserError):  # the list of snapshots says which are damaged
            made = snapshots.manifest(snapshot_id)
            found.append(Checked(created=made.created, snapshot=snapshot_id, checks=made.checks))
            break
    return max(found, key=lambda one: one.created, default=None)


def without_erased(checks: Sequence[Finding], settings: Settings) -> list[Finding]:
    """A snapshot is never edited, so it may name someone who has been erased since."""

    def screened(finding: Finding) -> Finding:
        # Callers run in threads, and the service's own reader is the event loop's.
        with closing(Erasures(settings)) as erasures:
            examples = finding.examples
            kept = [one for one in examples if not erasures.erased_at(one.rpartition(" (")[0])]
        return finding.model_copy(update={"examples": kept})

    return [screened(one) if one.name == _NAMES_PEOPLE and one.examples else one for one in checks]
