"""A purchase that a page reports is anyone's word, so it sets no price and no huge quantity."""

from collections.abc import Sequence

from intently.core.events import Event
from intently.storage.database.catalog import CatalogDatabase

MAX_PAGE_QUANTITY = 100


def price_from_catalog(events: Sequence[Event], catalog: CatalogDatabase) -> None:
    for event in events:
        if event.type == "purchase" and event.item_id:
            event.price, event.currency = catalog.price(event.item_id), None
            event.quantity = event.quantity and min(event.quantity, MAX_PAGE_QUANTITY)
