"""What is left of a reply for a viewer or a merchandiser, who see no customer's identity."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from intently.app.jobs.job import ReplayRequest
from intently.core.snapshot.summary import Finding
from intently.storage.database.jobs import StoredJob

# Their examples are items or dates. Those of any other check, a new one too, are left out.
_CHECKS_OF_NOBODY = {
    "missing_items",
    "non_products",
    "bought_never_viewed",
    "unlisted_proxy",
    "time_gaps",
}
_FAILED = "An admin can see why."


def unnamed_checks(checks: Sequence[Finding]) -> list[Finding]:
    return [
        one if one.name in _CHECKS_OF_NOBODY else one.model_copy(update={"examples": []})
        for one in checks
    ]


def unnamed_event(event: dict[str, Any], keyed_hash: Callable[[str], bytes]) -> dict[str, Any]:
    """People search for their own names and orders, so an event's words go with its ids."""
    kept = {name: event[name] for name in ("timestamp", "type", "item_id", "title")}
    # The key is a plain hash of the ids, against which a guess could be checked.
    return kept | {"key": keyed_hash(f"event\x1f{event['key']}").hex()}


def unnamed_job(job: StoredJob) -> StoredJob:
    """An error may quote a row of a log."""
    return job.model_copy(update={"error": job.error and _FAILED})


def names_nobody(replay: StoredJob) -> bool:
    """Whether its result and report hold only figures and the catalog's items.

    An uploaded log may have anything in any column, and `given-n` shows visitors' search words.
    """
    asked = ReplayRequest.model_validate_json(replay.request)
    return not (
        asked.events or asked.catalog or json.loads(asked.spec).get("protocol") == "given-n"
    )
