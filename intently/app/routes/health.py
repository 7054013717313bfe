"""What monitoring reads: the two probes, and the metrics."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from pydantic import BaseModel

from intently.app.access import needs
from intently.app.metrics import counts
from intently.app.openapi import described
from intently.app.service import Service, service_of
from intently.clock import now
from intently.core.fields import SECOND
from intently.storage.database.jobs import Tasks
from intently.storage.database.snapshots import Listing, list_snapshots
from intently.storage.errors import OtherShop, StorageUnavailable
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.storage import Storage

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


@router.get(
    "/metrics",
    dependencies=[needs("admin")],
    response_class=Response,
    openapi_extra=described(),
)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, for all the processes of this instance."""
    service, backlog = service_of(request), None
    with suppress(StoreUnavailable):
        backlog = await service.engine.store.waiting()
    stored = None
    with suppress(StorageUnavailable):
        stored = await service.database.call(_read, service.storage)
    text = counts() + generate_latest(_State(service, backlog, stored))
    return Response(text, media_type="text/plain; version=0.0.4")


def _read(storage: Storage) -> tuple[Listing, Tasks]:
    return list_snapshots(storage), Tasks.read(storage.database)


@dataclass
class _State:
    """Gauges that are the same in every process, and so are read at each scrape."""

    service: Service
    backlog: int | None
    stored: tuple[Listing, Tasks] | None

    def collect(self) -> Iterator[Gauge]:
        service, time = self.service, now()
        yield Gauge("intently_store_up", "Whether the store answers.", self.backlog is not None)
        if self.backlog is not None:
            yield Gauge("intently_stream_backlog", "Events not yet archived.", self.backlog)
        broken = service.snapshot_updater.problem is not None
        yield Gauge("intently_snapshot_broken", "Whether the current one failed to load.", broken)
        yield Gauge(
            "intently_objects_up", "Whether the objects answer.", not service.objects.problem
        )
        yield Gauge("intently_database_up", "Whether the database answers.", bool(self.stored))
        if not self.stored:
            return
        snapshots, tasks = self.stored
        for one in snapshots.all:
            if one.id == service.engine.snapshot.id:
                age = (time - one.created_at) / SECOND
                yield Gauge("intently_snapshot_age_seconds", "Of the snapshot that serves.", age)
        ages = Gauge("intently_chore_age_seconds", "Since a task last succeeded.", labels=["chore"])
        for task, done in tasks.done_at.items():
            ages.add_metric([task], (time - done) / SECOND)
        yield ages
