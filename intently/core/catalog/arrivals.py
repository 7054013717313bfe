"""When each product came into the shop."""

from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Longs


def created_times(catalog: LiveCatalog) -> Longs:
    """For each row, microseconds since 1970, or 0 if unknown. See `Product.created`."""
    return catalog.created
