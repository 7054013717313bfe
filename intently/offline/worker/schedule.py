"""When the worker starts a training by itself."""

import json
from contextlib import suppress

from filelock import FileLock

from intently.app.fields import MINUTE, to_micros
from intently.app.jobs.job import TrainingRequest
from intently.app.jobs.queue import Jobs
from intently.app.settings import Settings
from intently.app.snapshot.names import CURRENT, HELD, MANIFEST
from intently.offline.logs.manifest import Manifest

# A new shop's archive doubles again and again, and each time it has much more to teach.
SOONEST = 10 * MINUTE


def train_if_due(settings: Settings, jobs: Jobs, time: int) -> str | None:
    """The id of the training that was queued, if any."""
    archive, snapshots = settings.data / "archive" / "manifest.json", settings.data / "snapshots"
    if not settings.train_hours or not archive.exists() or (snapshots / HELD).exists():
        return None
    with FileLock(settings.path("schedule.lock")):  # or two workers would each queue one
        events, known, last = Manifest.load(archive).events, 0, 0
        with suppress(OSError, ValueError, LookupError):  # no snapshot, or one to be replaced
            current = snapshots / (snapshots / CURRENT).read_text(encoding="utf-8") / MANIFEST
            known = json.loads(current.read_bytes())["counts"]["events"]
            last = current.stat().st_mtime_ns // 1000
        for job in jobs.latest("training", 1):
            if not job.ended_at:
                return None
            last = max(last, to_micros(job.created_at))
            known = max(known, TrainingRequest.model_validate_json(jobs.request(job.id)[1]).events)
        wait = settings.train_hours * 60 * MINUTE
        if not events or time - last < (min(wait, SOONEST) if events >= 2 * known else wait):
            return None
        return jobs.add(
            "training", TrainingRequest(scheduled=True, events=events).model_dump_json()
        )
