from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge

from intently.app.access import require_secret_key
from intently.app.metrics import counts
from intently.app.openapi import described
from intently.app.service import Service, service_of
from intently.core.errors import UserError
from intently.core.fields import SECOND, now, to_micros
from intently.storage.database.state import last_done
from intently.storage.live.protocol import StoreUnavailable

router = APIRouter(tags=["Health"], dependencies=[Depends(require_secret_key)])


@router.get("/metrics", response_class=Response, openapi_extra=described())
async def metrics(request: Request) -> Response:
    """Prometheus metrics, for all the processes of this instance."""
    service, backlog = service_of(request), None
    with suppress(StoreUnavailable):
        backlog = await service.engine.store.waiting()
    text = counts() + generate_latest(_State(service, backlog))
    return Response(text, media_type="text/plain; version=0.0.4")


@dataclass
class _State:
    """What is the same in every process, and so is read when it is asked for."""

    service: Service
    backlog: int | None

    def collect(self) -> Iterator[Gauge]:
        service, time = self.service, now()
        yield Gauge("intently_store_up", "Whether the store answers.", self.backlog is not None)
        if self.backlog is not None:
            yield Gauge("intently_stream_backlog", "Events not yet archived.", self.backlog)
        broken = service.snapshot_problem is not None
        yield Gauge("intently_snapshot_broken", "Whether the current one failed to load.", broken)
        with suppress(UserError):  # there is none, or it has been deleted
            created = service.snapshots.manifest(service.engine.snapshot.id or "").created
            age = (time - to_micros(created)) / SECOND
            yield Gauge("intently_snapshot_age_seconds", "Of the snapshot that serves.", age)
        ages = Gauge("intently_chore_age_seconds", "Since it last succeeded.", labels=["chore"])
        for chore, done in last_done(service.settings).items():
            ages.add_metric([chore], (time - done) / SECOND)
        yield ages
