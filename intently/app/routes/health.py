from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from intently.app.following.progress import read_progress
from intently.app.service import service_of
from intently.storage.live.protocol import StoreUnavailable

router = APIRouter(tags=["Health"])

_STALE_SECONDS = 10


class Readiness(BaseModel):
    status: Literal["ok", "degraded"]
    snapshot: str | None
    problems: list[str]
    stale_seconds: dict[str, float] | None = Field(
        None,
        description="On a follower: since each part was last known to match the main instance's.",
    )


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process runs."""
    return {"status": "ok"}


@router.get("/readyz", response_model_exclude_unset=True)
async def ready(request: Request) -> Readiness:
    """The process can serve lists.

    It can without a snapshot or a store, so these show in the body and not in the status: a load
    balancer that dropped every process would take the shop's strips down.
    """
    service = service_of(request)
    problems = [service.snapshot_problem] if service.snapshot_problem else []
    try:
        await service.engine.store.exchange([], [""])
    except StoreUnavailable:
        problems.append("The store is unavailable.")
    following = {}
    if service.settings.follow:
        progress = read_progress(service.settings)
        stale = following["stale_seconds"] = progress.stale_seconds()
        problems += filter(None, [service.settings_problem, *set(progress.problems.values())])
        # A snapshot may take long to download, and the one before it serves meanwhile.
        if late := [part for part in stale if part != "snapshot" and stale[part] > _STALE_SECONDS]:
            problems.append(f"These may be behind the main instance's: {', '.join(late)}.")
    status: Literal["ok", "degraded"] = "degraded" if problems else "ok"
    snapshot = service.engine.snapshot.id
    return Readiness(status=status, snapshot=snapshot, problems=problems, **following)
