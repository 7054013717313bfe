"""A replay as a job: its uploads in, its result, report and cases out."""

import re
import time
from collections.abc import Callable

from intently.app.jobs.job import ReplayRequest
from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.errors import UserError
from intently.offline.progress import Report
from intently.offline.replay.run import replay
from intently.offline.replay.saved import save
from intently.storage.database.jobs import Jobs, StoredJob

_SAVE_SECONDS = 0.25


def run(jobs: Jobs, job: StoredJob) -> None:
    request, storage = ReplayRequest.model_validate_json(job.request), jobs.storage
    spec = ReplaySpec.model_validate_json(request.spec)
    uploads = [*request.events, *([request.catalog] if request.catalog else [])]
    paths = {upload.file: jobs.upload(job, upload.file) for upload in uploads}
    folder = next((f"{path.parent}/" for path in paths.values()), "")
    as_sent = _renamer(folder, {upload.file: upload.name for upload in uploads})
    saved_stage, saved_at = "", 0.0

    def advance(stage: str, _done: int, _total: int, share: float) -> None:
        nonlocal saved_stage, saved_at
        if stage != saved_stage or time.monotonic() - saved_at > _SAVE_SECONDS:
            jobs.advance(job, as_sent(stage), round(share, 3))
            saved_stage, saved_at = stage, time.monotonic()

    report = Report(advance, end=0.95)
    events = [paths[upload.file] for upload in request.events]
    catalog = paths[request.catalog.file] if request.catalog else None
    jobs.advance(job, "Loading the log", 0)
    try:
        with storage.scratch() as scratch:
            found = replay(spec, storage.settings, events, catalog, report, scratch, storage)
    except UserError as error:
        raise UserError(as_sent(str(error))) from None
    found.result.notes[:] = map(as_sent, found.result.notes)
    jobs.advance(job, "Writing the report", report.end)
    save(jobs, job, found)


def _renamer(folder: str, names: dict[str, str]) -> Callable[[str], str]:
    """Puts the sender's names for the files in place of ours."""
    if not names:
        return str
    ours = re.compile(f"(?:{re.escape(folder)})?({'|'.join(map(re.escape, names))})")
    return lambda text: ours.sub(lambda found: names[found[1]], text)
