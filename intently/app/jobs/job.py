"""A job as callers see it, and what each kind takes and leaves."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Kind = Literal["replay", "training"]
Status = Literal["queued", "running", "done", "failed", "cancelled"]

# In a finished job's folder of results.
RESULT, REPORT, CASES = "result.json", "report.html", "cases.parquet"


class Job(BaseModel):
    id: str
    kind: Kind
    status: Status
    progress: float = Field(description="From 0 to 1. It never goes back.")
    stage: str | None = Field(description="What it is doing, or was doing when it stopped.")
    error: str | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class Upload(BaseModel):
    file: str  # ours, in the job's work folder
    name: str  # the sender's: for messages, never a path


class ReplayRequest(BaseModel):
    spec: str = "{}"  # a valid ReplaySpec, as it was sent
    events: list[Upload] = []
    catalog: Upload | None = None


class TrainingRequest(BaseModel):
    force: bool = False
    scheduled: bool = False
    events: int = 0  # in the archive, when it was scheduled
