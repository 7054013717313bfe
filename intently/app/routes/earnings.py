from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from intently.app.access import is_public, key_and_storage
from intently.app.bodies import parse, read_body
from intently.app.earnings.batch import ListId
from intently.app.earnings.report import Earnings, earnings
from intently.app.openapi import described
from intently.app.service import service_of
from intently.clock import now

router = APIRouter(tags=["Earnings"])

MAX_SHOWN_IDS = 50
MAX_DAYS = 3650


class Shown(BaseModel):
    """Lists that have come into a visitor's view."""

    model_config = ConfigDict(extra="forbid")

    recommendation_ids: list[ListId] = Field(max_length=MAX_SHOWN_IDS)


_SHOWN = TypeAdapter(Shown)
_EXAMPLES = {"One list": {"recommendation_ids": ["5d1c0b7e9a3f4c2d8e6b1a90"]}}


@router.post(
    "/v1/events/shown",
    status_code=204,
    openapi_extra=described(413, 422, 429, body=Shown, examples=_EXAMPLES),
)
async def report_shown(request: Request) -> Response:
    """Count lists as shown. An id that is repeated or unknown is no error, and counts nothing."""
    is_public(request)
    shown = parse(_SHOWN, await read_body(request))
    service_of(request).recorder.shown(shown.recommendation_ids)
    return Response(status_code=204)


@router.get("/v1/earnings", dependencies=key_and_storage(), openapi_extra=described(422, 503))
def show_earnings(
    request: Request,
    days: Annotated[int, Query(ge=1, le=MAX_DAYS, description="In UTC, ending today.")] = 30,
) -> Earnings:
    """What each placement earned, day by day, and how its split test stands."""
    return earnings(service_of(request).storage, days, now())
