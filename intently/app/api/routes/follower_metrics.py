from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge

from intently.app.api.access import require_secret_key
from intently.app.api.openapi import described
from intently.app.api.routes.metrics import metrics as usual_metrics
from intently.app.api.service import service_of
from intently.app.following.progress import Progress, read_progress

router = APIRouter(tags=["Health"], dependencies=[Depends(require_secret_key)])


@router.get("/metrics", response_class=Response, openapi_extra=described())
async def metrics(request: Request) -> Response:
    """Prometheus metrics, for all the processes of this follower."""
    usual = await usual_metrics(request)
    own = generate_latest(_Following(read_progress(service_of(request).settings)))
    return Response(bytes(usual.body) + own, media_type=usual.media_type)


@dataclass
class _Following:
    progress: Progress

    def collect(self) -> Iterator[Gauge]:
        about = "Since this part was last known to match the main instance's."
        stale = Gauge("intently_follower_stale_seconds", about, labels=["part"])
        for part, seconds in self.progress.stale_seconds().items():
            stale.add_metric([part], seconds)
        yield stale
        problems = len(self.progress.problems)
        yield Gauge("intently_follower_problems", "How many /readyz describes.", problems)
