from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from intently.app.service import service_of
from intently.storage.errors import OtherShop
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

    It can without a snapshot, the live store, the database or the objects. So their problems show
    in the body and not in the status, or a load balancer would drop every process at once.
    """
    service = service_of(request)
    problems = await service.problems()
    try:
        await service.engine.store.exchange([], [""])
    except OtherShop as error:
        problems.append(str(error))
    except StoreUnavailable:
        problems.append("The store is unavailable.")
    status: Literal["ok", "degraded"] = "degraded" if problems else "ok"
    snapshot = service.engine.snapshot.id
    return Readiness(status=status, snapshot=snapshot, problems=problems)
