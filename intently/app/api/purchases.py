"""A purchase that a page reports is anyone's word: it sets no price and claims no order."""

from collections.abc import Sequence

from intently.app.catalog.database import CatalogDatabase
from intently.app.events import KEY_SEPARATOR, Event, digest
from intently.app.fields import MAX_ID_LENGTH


def distrust_purchases(events: Sequence[Event], catalog: CatalogDatabase) -> None:
    for event in events:
        if event.type == "purchase" and event.item_id:
            event.price = catalog.price(event.item_id)
            event.order_id = _page_id(event.order_id, event)
            event.event_id = _page_id(event.event_id, event)


def _page_id(given: str | None, event: Event) -> str | None:
    """Of two events with one key the first is kept, and order numbers are easy to guess.

    So a page's ids are its shopper's own: a reload counts once, and no other order is touched.
    """
    if given is None:
        return None
    scope = digest(f"{event.user_id or event.visitor_id}{KEY_SEPARATOR}{given}") % 2**64
    return f"page:{scope:016x}:{given}"[:MAX_ID_LENGTH]
