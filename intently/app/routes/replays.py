"""Routes that are plain functions run in threads, so the storage never holds up a list."""

import asyncio
import json
from contextlib import ExitStack, suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import BaseModel, Field

from intently.app.access import require_secret_key
from intently.app.jobs.access import (
    Accepted,
    Outcome,
    Queue,
    find_job,
    latest_jobs,
    outcome_of,
    result_file,
)
from intently.app.jobs.job import CASES, REPORT, ReplayRequest
from intently.app.jobs.replay_spec import ReplaySpec
from intently.app.openapi import described
from intently.app.service import service_of
from intently.app.uploads import receive_replay
from intently.storage.database.jobs import Job, Jobs, StoredJob
from intently.storage.errors import StorageUnavailable

# Both files hold visitors' histories, and the shop's own text.
_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; sandbox"
)
_FILE = {"type": "string", "format": "binary"}
_FORM = {
    "events": {"type": "array", "items": _FILE},
    "catalog": _FILE,
    "spec": {"type": "string", "description": "The spec, as JSON.", "default": "{}"},
}
_EXAMPLES = {"The archive": {"protocol": "timeline", "strategies": ["poprank", "auto"]}}


class ListedReplay(Job):
    spec: dict[str, Any] = Field(description="As it was sent.")
    events: list[str] = Field(description="The log files' names; none for the archive.")
    catalog: str | None = Field(description="The catalog file's name.")


class Replays(BaseModel):
    replays: list[ListedReplay]


router = APIRouter(tags=["Replays"], dependencies=[Depends(require_secret_key)])


@router.post(
    "/v1/replays",
    status_code=202,
    openapi_extra=described(408, 413, 422, 507, body=ReplaySpec, examples=_EXAMPLES, form=_FORM),
)
async def start_replay(request: Request, response: Response, jobs: Queue) -> Accepted:
    """Queue a replay of the uploaded log or, with no `events`, of the archive."""
    limit_mb = service_of(request).settings.max_upload_mb
    stack = ExitStack()
    try:
        folder = await asyncio.to_thread(stack.enter_context, jobs.storage.scratch())
        asked = await receive_replay(request, folder, limit_mb)
        job_id = await asyncio.to_thread(jobs.add, "replay", asked.model_dump_json(), folder)
    finally:
        await asyncio.to_thread(stack.close)
    response.headers["Location"] = f"{request.app.root_path}/v1/replays/{job_id}"
    return Accepted(id=job_id)


@router.get("/v1/replays", openapi_extra=described(422))
def list_replays(
    jobs: Queue,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Replays:
    """The latest first, with what each was asked to do and without their results."""
    latest = latest_jobs(jobs, "replay", limit, offset)
    return Replays(replays=[_listed(job) for job in latest])


@router.get("/v1/replays/{id}", openapi_extra=described(404))
def show_replay(id: str, jobs: Queue) -> Outcome:
    """How far it is and, once it is done, its result."""
    return outcome_of(jobs, find_job(jobs, "replay", id))


@router.delete("/v1/replays/{id}", openapi_extra=described(404, 409))
def cancel_replay(id: str, jobs: Queue) -> Outcome:
    """Cancel a replay that is queued or running."""
    jobs.cancel(find_job(jobs, "replay", id).id)
    job = find_job(jobs, "replay", id)
    if job.status != "cancelled":
        raise HTTPException(409, f"This replay has already ended: its status is {job.status}.")
    with suppress(StorageUnavailable):  # it is cancelled, and a worker deletes its uploads too
        jobs.delete_unneeded()
    return Outcome(**dict(job))


@router.get(
    "/v1/replays/{id}/report", response_class=HTMLResponse, openapi_extra=described(404, 409)
)
def replay_report(id: str, jobs: Queue) -> Response:
    """The result as one self-contained page."""
    page = result_file(jobs, _done(jobs, id), REPORT)
    return FileResponse(page, headers=_PRIVATE | {"Content-Security-Policy": _POLICY})


@router.get(
    "/v1/replays/{id}/cases", response_class=FileResponse, openapi_extra=described(404, 409)
)
def replay_cases(id: str, jobs: Queue) -> Response:
    """Every list that was asked for, with its marks, as Parquet."""
    return FileResponse(
        result_file(jobs, _done(jobs, id), CASES),
        headers=_PRIVATE,
        media_type="application/vnd.apache.parquet",
        filename=CASES,
    )


def _listed(job: StoredJob) -> ListedReplay:
    asked = ReplayRequest.model_validate_json(job.request)
    return ListedReplay(
        **dict(job),
        spec=json.loads(asked.spec),
        events=[upload.name for upload in asked.events],
        catalog=asked.catalog.name if asked.catalog else None,
    )


def _done(jobs: Jobs, job_id: str) -> StoredJob:
    job = find_job(jobs, "replay", job_id)
    if job.status != "done":
        raise HTTPException(409, f"This replay has no result: its status is {job.status}.")
    return job
