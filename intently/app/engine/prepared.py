"""What the first requests on a new snapshot would otherwise wait for."""

from collections.abc import Iterable
from contextlib import suppress

from intently.app.catalog.database import CatalogDatabase
from intently.app.catalog.filters import Filters
from intently.app.catalog.shelf import Shelf
from intently.app.errors import FieldError
from intently.app.merchandising import Filter
from intently.app.placements.likeness import likeness_on
from intently.app.snapshot.models import Models


def prepared(models: Models, catalog: CatalogDatabase, expected: Iterable[Filter] = ()) -> Filters:
    filters = Filters(Shelf(models.catalog, catalog))
    likeness_on(filters.shelf)
    _ = filters.shelf.rarities
    if models.bpr:
        _ = models.bpr.ceilings
    for conditions in expected:
        with suppress(FieldError):  # its attribute has gone
            filters.recommendable(conditions, "filter")
    return filters
