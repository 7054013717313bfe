from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from intently.app.service import service_of
from intently.storage.live.protocol import StoreUnavailable

router = APIRouter(tags=["Health"])


class Readiness(BaseModel):
    status: Literal["ok", "degraded"]
    snapshot: str | None
    problems: list[str]


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process runs."""
    return {"status": "ok"}


@router.get("/readyz")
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
    status: Literal["ok", "degraded"] = "degraded" if problems else "ok"
    snapshot = service.engine.snapshot.id
    return Readiness(status=status, snapshot=snapshot, problems=problems)
