"""A purchase that a page reports is anyone's word, so it sets no price and no huge quantity."""

from collections.abc import Sequence

from intently.app.catalog.database import CatalogDatabase
from intently.app.events import Event

MAX_PAGE_QUANTITY = 100


def price_from_catalog(events: Sequence[Event], catalog: CatalogDatabase) -> None:
    for event in events:
        if event.type == "purchase" and event.item_id:
            event.price, event.currency = catalog.price(event.item_id), None
            event.quantity = event.quantity and min(event.quantity, MAX_PAGE_QUANTITY)
