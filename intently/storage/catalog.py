"""From the stored catalog to the one in memory, which lists are ranked from."""

from collections.abc import Callable, Iterable

from intently.core.catalog.index import CatalogIndex
from intently.core.catalog.item import Product
from intently.core.catalog.live import Changes, LiveCatalog
from intently.core.shop import Shop
from intently.storage.database.catalog import CatalogDatabase

# Hands on the changed products, as fast as its caller can afford.
Pace = Callable[[Iterable[Product]], Iterable[Product]]


def live_catalog(
    stored: CatalogDatabase, index: CatalogIndex, shop: Shop | None = None, pace: Pace = iter
) -> LiveCatalog:
    """The catalog in memory: a snapshot's index, and every change since."""
    return _updated(stored, LiveCatalog(index, shop), pace)


def caught_up(stored: CatalogDatabase, catalog: LiveCatalog, pace: Pace = iter) -> LiveCatalog:
    """Its next state, with what any process has written since; itself if that is nothing."""
    with stored.reading():
        found = stored.state()
        if (found.identity, found.version) == (catalog.identity, catalog.stored_version):
            return catalog
        return _updated(stored, catalog, pace)


def _updated(stored: CatalogDatabase, catalog: LiveCatalog, pace: Pace) -> LiveCatalog:
    with stored.reading():
        found, index = stored.state(), catalog.index
        latest = max(catalog.stored_version, index.version)
        if catalog.identity != found.identity or latest > found.version:
            # The index is of another catalog, or the stored one was restored: read it all again.
            blank = CatalogIndex.unlisted(index.ids, index.popular)
            catalog = LiveCatalog(blank, catalog.shop)
        since = catalog.stored_version
        changed = pace(stored.changed_products(since)), stored.changed_names(since)
        return catalog.updated(Changes(found.identity, found.version, found.listed, *changed))
