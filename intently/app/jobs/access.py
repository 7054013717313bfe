"""What the routes of replays and of trainings share."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel

from intently.app.jobs.advice import for_replay, for_training
from intently.app.jobs.job import RESULT
from intently.app.service import service_of
from intently.storage.database.jobs import Job, Jobs, Kind, StoredJob


class Accepted(BaseModel):
    id: str


class Outcome(Job):
    result: dict[str, Any] | None = None


def _open_jobs(request: Request) -> Jobs:
    return Jobs(service_of(request).storage)


Queue = Annotated[Jobs, Depends(_open_jobs)]


def find_job(jobs: Jobs, kind: Kind, job_id: str) -> StoredJob:
    job = jobs.get(job_id)
    if not job or job.kind != kind:
        raise HTTPException(404, f"There is no such {kind}. GET /v1/{kind}s lists them.")
    return _reworded(job)


def latest_jobs(jobs: Jobs, kind: Kind, limit: int, offset: int = 0) -> list[StoredJob]:
    return [_reworded(job) for job in jobs.latest(kind, limit, offset)]


def _reworded(job: StoredJob) -> StoredJob:
    reword = for_replay if job.kind == "replay" else for_training
    return job.model_copy(update={"error": job.error and reword(job.error)})


def outcome_of(jobs: Jobs, job: StoredJob) -> Outcome:
    done = job.status == "done"
    result = json.loads(result_file(jobs, job, RESULT).read_bytes()) if done else None
    return Outcome(**dict(job), result=result)


def result_file(jobs: Jobs, job: StoredJob, name: str) -> Path:
    if not (path := jobs.result(job, name)).exists():
        raise HTTPException(503, "An erasure has just rewritten this result, or its file is lost.")
    return path
