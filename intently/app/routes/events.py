from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field, TypeAdapter

from intently.app import metrics
from intently.app.access import check_public_events, is_public, price_purchases
from intently.app.bodies import parse, read_body, reply
from intently.app.engine import Receipt
from intently.app.logins import log_in_events
from intently.app.openapi import described
from intently.app.service import service_of
from intently.clock import now
from intently.core.query import MAX_EVENTS, SentEvent

router = APIRouter(tags=["Shop"])

Batch = Annotated[list[SentEvent], Field(max_length=MAX_EVENTS)]
_ONE, _BATCH = TypeAdapter(SentEvent), TypeAdapter(Batch)
_EXAMPLES = {
    "A view": {"type": "view", "visitor_id": "visitor-1", "item_id": "sku-1", "event_id": "e0"},
    "A search and an order": [
        {"type": "search", "visitor_id": "visitor-1", "value": "rain jacket", "event_id": "e1"},
        {"type": "purchase", "visitor_id": "visitor-1", "item_id": "sku-1", "order_id": "1001"},
    ],
}


@router.post(
    "/v1/events",
    response_model=Receipt,
    openapi_extra=described(413, 422, 429, 503, body=SentEvent | Batch, examples=_EXAMPLES),
)
async def track(request: Request) -> Response:
    """Store one event, or a list of up to 1,000. All are valid or none is taken.

    The reply comes once they are stored, and the next list reflects them.
    """
    service = service_of(request)
    public = is_public(request)
    body = await read_body(request)
    events = parse(_BATCH, body) if body.lstrip().startswith(b"[") else [parse(_ONE, body)]
    if public:
        service.rate_limit.charge(request, len(events))
        check_public_events(events, service.settings)
    log_in_events(events, service.keys.secrets)
    time, client = now(), None
    if public:
        await price_purchases(events, service, time)
        client = service.clients.client(request, time)
    receipt = await service.engine.track(events, time, client)
    metrics.count_events(len(events))
    return reply(receipt)
