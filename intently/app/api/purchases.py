"""A purchase that a page reports is anyone's word, so it sets no price."""

from collections.abc import Sequence

from intently.app.catalog.database import CatalogDatabase
from intently.app.events import Event


def price_from_catalog(events: Sequence[Event], catalog: CatalogDatabase) -> None:
    for event in events:
        if event.type == "purchase" and event.item_id:
            event.price = catalog.price(event.item_id)
