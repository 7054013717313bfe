"""What the shop itself says goes with an item."""

from itertools import chain, zip_longest

from intently.core.catalog.live import LiveCatalog
from intently.core.vocabulary import UNKNOWN

_REMEMBERED = 20_000
_MOST = 100  # of one item's


def cross_sells(catalog: LiveCatalog, items: list[int]) -> dict[int, int]:
    """From each cross-sell's row to the item that names it: every item's first, then every
    item's second, and so on."""
    known: _Known | None = catalog.cache.get(_Known)
    if known is None or known.version != catalog.version or len(known.rows) > _REMEMBERED:
        known = catalog.cache[_Known] = _Known(catalog.version)
    named = [[(row, item) for row in known.of(catalog, item)] for item in items]
    found: dict[int, int] = {}
    for row, item in filter(None, chain.from_iterable(zip_longest(*named))):
        found.setdefault(row, item)
    return found


class _Known:
    """Saves parsing a product for each request, while the catalog has this `version`."""

    def __init__(self, version: int) -> None:
        self.version = version
        self.rows: dict[int, list[int]] = {}

    def of(self, catalog: LiveCatalog, item: int) -> list[int]:
        if item not in self.rows:
            product = catalog.product(item)
            ids = product.fields.get("cross_sells") if product else None
            # In an older catalog, this name may be any attribute's.
            ids = [str(one) for one in ids[:_MOST]] if isinstance(ids, list) else []
            rows = catalog.rows(ids).tolist() if ids else []
            self.rows[item] = [row for row in rows if row != UNKNOWN]
        return self.rows[item]
