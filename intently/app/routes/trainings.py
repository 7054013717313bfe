"""Trainings, and the snapshots that they leave. These routes run in threads."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from intently.app.access import require_secret_key
from intently.app.console.checks import without_erased
from intently.app.jobs.access import Accepted, Outcome, Queue, find_job, latest_jobs, outcome_of
from intently.app.jobs.job import TrainingRequest
from intently.app.openapi import described
from intently.app.service import Service, service_of
from intently.core.errors import UserError
from intently.core.snapshot.summary import Summary
from intently.storage.database.jobs import Job
from intently.storage.database.snapshots import Current
from intently.storage.errors import StorageUnavailable

router = APIRouter(tags=["Training"], dependencies=[Depends(require_secret_key)])


class Stored(Summary):
    id: str
    current: bool
    created: datetime | None = None
    problem: str | None = None


class Kept(BaseModel):
    snapshots: list[Stored]
    held: bool = Field(description="Whether a rollback holds, so that no training is scheduled.")


@router.post("/v1/trainings", status_code=202, openapi_extra=described(422))
def start_training(
    request: Request,
    response: Response,
    jobs: Queue,
    force: Annotated[bool, Query(description="Accept much less data than before.")] = False,
) -> Accepted:
    """Queue a training on the archive and the latest live events."""
    asked = TrainingRequest(force=force, rollbacks=Current.read(jobs.storage.database).rollbacks)
    job_id = jobs.add("training", asked.model_dump_json())
    response.headers["Location"] = f"{request.app.root_path}/v1/trainings/{job_id}"
    return Accepted(id=job_id)


@router.get("/v1/trainings", openapi_extra=described())
def list_trainings(jobs: Queue) -> dict[str, list[Job]]:
    """The latest hundred, scheduled ones included."""
    return {"trainings": [*latest_jobs(jobs, "training", 100)]}


@router.get("/v1/trainings/{id}", openapi_extra=described(404))
def show_training(id: str, jobs: Queue) -> Outcome:
    """How far it is. If its snapshot was refused, `error` says why."""
    outcome = outcome_of(jobs, find_job(jobs, "training", id))
    if outcome.result:
        checks = Summary.model_validate(outcome.result).checks
        outcome.result["checks"] = without_erased(checks, jobs.storage)
    return outcome


@router.get("/v1/snapshots", openapi_extra=described())
def list_snapshots(request: Request) -> Kept:
    """The latest first."""
    service = service_of(request)
    stored = [_stored(service, one) for one in reversed(service.snapshots.ids())]
    return Kept(snapshots=stored, held=Current.read(service.storage.database).held)


@router.post("/v1/snapshots/{id}/promote", openapi_extra=described(404, 422))
def promote(id: str, request: Request) -> Stored:
    """Make a snapshot current. While it is not the latest, no training is scheduled."""
    snapshots = service_of(request).snapshots
    if id not in snapshots.ids():
        raise HTTPException(404, "There is no such snapshot. GET /v1/snapshots lists them.")
    snapshots.promote(id)
    return _stored(service_of(request), id)


def _stored(service: Service, snapshot_id: str) -> Stored:
    current = snapshot_id == service.snapshots.current()
    try:
        manifest = service.snapshots.manifest(snapshot_id)
    except StorageUnavailable:
        raise
    except UserError as error:
        return Stored(id=snapshot_id, current=current, problem=str(error))
    manifest.checks = without_erased(manifest.checks, service.storage)
    return Stored(id=snapshot_id, current=current, **dict(manifest))
