from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from intently.app.access import is_public, key_and_storage
from intently.app.bodies import parse, read_body
from intently.app.earnings.batch import ListId
from intently.app.earnings.days import day_of, to_date
from intently.app.earnings.export import By, to_csv
from intently.app.earnings.report import PRODUCTS, Earnings, earnings
from intently.app.openapi import described
from intently.app.service import service_of
from intently.clock import now
from intently.core.errors import FieldError
from intently.core.fields import Currency

router = APIRouter(tags=["Earnings"])

MAX_SHOWN_IDS = 50
DEFAULT_DAYS, MAX_DAYS = 30, 3650
MAX_PRODUCTS = 10_000
_EARLIEST = date(1970, 1, 1)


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


class Period(BaseModel):
    """Days on the shop's calendar, both ends included."""

    first_day: date | None = Field(None, ge=_EARLIEST, description="Such as 2027-03-01.")
    last_day: date | None = Field(None, ge=_EARLIEST, description="By default, today.")
    days: int | None = Field(
        None, ge=1, le=MAX_DAYS, description="In place of `first_day`; 30 by default."
    )
    currency: Currency = Field(None, description="That of `revenue`; by default, the shop's.")


class ReportQuery(Period):
    products: int = Field(PRODUCTS, ge=0, le=MAX_PRODUCTS, description="How many to list.")


class ExportQuery(Period):
    by: By = Field("placement", description="What a row is about.")


_FOR_VIEWERS = key_and_storage(read="viewer")


@router.get("/v1/earnings", dependencies=_FOR_VIEWERS, openapi_extra=described(422, 503))
def show_earnings(request: Request, asked: Annotated[ReportQuery, Query()]) -> Earnings:
    """What each placement, rule and product earned, and how each split test stands."""
    return _report(request, asked, asked.products)


@router.get(
    "/v1/earnings.csv",
    dependencies=_FOR_VIEWERS,
    openapi_extra=described(422, 503),
    response_class=Response,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
def export_earnings(request: Request, asked: Annotated[ExportQuery, Query()]) -> Response:
    """One table of the report, for a spreadsheet: a line for each row and currency."""
    report = _report(request, asked, None if asked.by == "product" else 0)
    name = f"earnings-by-{asked.by}-{report.first_day}-to-{report.last_day}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(to_csv(report, asked.by), headers=headers, media_type="text/csv")


def _report(request: Request, asked: Period, products: int | None) -> Earnings:
    storage, time = service_of(request).storage, now()
    last = asked.last_day or to_date(day_of(time, storage.settings.timezone))
    days = asked.days or DEFAULT_DAYS
    if asked.first_day:
        if asked.days:
            raise FieldError("days", "give either this or first_day")
        if asked.first_day > last:
            raise FieldError("first_day", f"this is after the last day, {last}")
        days = (last - asked.first_day).days + 1
    return earnings(storage, days, time, last_day=last, currency=asked.currency, products=products)
