"""What the first requests on a new snapshot would otherwise wait for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from mmap import PAGESIZE

import numpy as np

from intently.core.catalog.filters import Filters
from intently.core.catalog.live import LiveCatalog
from intently.core.errors import FieldError
from intently.core.merchandising import Filter
from intently.core.placements.similarity import similarity_on
from intently.core.snapshot.models import Models
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.snapshot_format import parts_of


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
    filters = Filters(LiveCatalog(models.catalog, catalog, internal_fields))
    filters.catalog.catch_up(time)
    similarity_on(filters.catalog)
    _ = filters.catalog.rarities, models.trends.trend, models.bpr and models.bpr.ceilings
    for conditions in expected:
        with suppress(FieldError):  # its attribute has gone
            filters.recommendable(conditions, "filter")
    return filters
