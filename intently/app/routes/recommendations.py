from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from intently.app import metrics
from intently.app.access import check_public_query, is_public, price_purchases
from intently.app.bodies import parse, read_body, reply
from intently.app.engine import Reply
from intently.app.logins import log_in_query
from intently.app.openapi import described
from intently.app.service import service_of
from intently.clock import now
from intently.core.query import Query

router = APIRouter(tags=["Shop"])

_QUERY = TypeAdapter(Query)
_EXAMPLES = {
    "A page view and its list": {
        "visitor_id": "visitor-1",
        "events": [{"type": "view", "item_id": "sku-1", "event_id": "e1"}],
        "fields": ["title", "price"],
    },
    "One strategy, with options": {
        "visitor_id": "visitor-1",
        "strategy": "bpr+fm",
        "options": {"p": 0, "features": ["category"]},
    },
    "Order a category page": {"visitor_id": "visitor-1", "candidates": ["sku-1", "sku-2"]},
}


@router.post(
    "/v1/recommendations",
    response_model=Reply,
    openapi_extra=described(413, 422, 429, body=Query, examples=_EXAMPLES),
)
async def recommend(request: Request) -> Response:
    """A list for this visitor now, best first. An unknown visitor or item is no error."""
    service = service_of(request)
    public = is_public(request)
    query = parse(_QUERY, await read_body(request) or b"{}")
    if public:
        service.rate_limit.charge(request, len(query.events or ()))
        check_public_query(query, service.settings)
    log_in_query(query, service.keys.secrets)
    await service.caught_up()
    time, client = now(), None
    if public:
        await price_purchases(query.events or (), service, time)
        client = service.clients.client(request, time)
    answer = await service.engine.recommend(query, time, client)
    service.recorder.served(query, answer, time, client)
    placement = service.settings.placements.get(query.placement)
    metrics.count_list(query, answer, placement.n if placement else None)
    request.scope["strategy"] = answer["strategy"]
    return reply(answer)
