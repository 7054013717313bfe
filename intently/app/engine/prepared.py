"""What the first requests on a new snapshot would otherwise wait for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from mmap import PAGESIZE

import numpy as np

from intently.app.catalog.database import CatalogDatabase
from intently.app.catalog.filters import Filters
from intently.app.catalog.shelf import Shelf
from intently.app.errors import FieldError
from intently.app.merchandising import Filter
from intently.app.placements.likeness import likeness_on
from intently.app.snapshot.format import parts_of
from intently.app.snapshot.models import Models


def prepared(
    models: Models,
    catalog: CatalogDatabase,
    internal_fields: Sequence[str],
    time: int = 0,
    expected: Iterable[Filter] = (),
) -> Filters:
    """The filters over a new shelf at this time's prices, with the `expected` ones worked out."""
    for _place, part in parts_of(models):
        if isinstance(part, np.ndarray):  # a mapped page faults when it is first read
            part.ravel()[:: PAGESIZE // part.itemsize].sum()
    filters = Filters(Shelf(models.catalog, catalog, internal_fields))
    filters.shelf.catch_up(time)
    likeness_on(filters.shelf)
    _ = filters.shelf.rarities, models.trends.trend, models.bpr and models.bpr.ceilings
    for conditions in expected:
        with suppress(FieldError):  # its attribute has gone
            filters.recommendable(conditions, "filter")
    return filters
