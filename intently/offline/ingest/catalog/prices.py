"""A row's prices as an item's fields. Whether a sale runs is decided when a list is served."""

from intently.core.catalog.item import Fields
from intently.offline.ingest.catalog.rows import Row, yes_or_no
from intently.offline.ingest.columns import letters
from intently.offline.ingest.platforms.platform import Platform

_REDUCTIONS = ("sale_price", "discount", "discount_percent")
PRICE_COLUMNS = ("price", "surcharge", *_REDUCTIONS)
_DATES = ("sale_starts", "sale_ends")


def prices(row: Row, platform: Platform) -> Fields:
    """The fields that the row has columns for. A sale is set or cleared whole, with its dates."""
    found = {name: row[name] for name in ("price", "currency", *_DATES) if name in row}
    if "regular_price" in row:
        # Exports write 0 for none.
        found["regular_price"] = row["regular_price"] or None
    has_sales = any(name in row and name in platform.names for name in _REDUCTIONS)
    if has_sales or (platform.whole_prices and "price" in row):
        sale = found["sale_price"] = _sale_price(row, platform)
        found |= {name: None if sale is None else row.get(name) for name in _DATES}
    return found


def _sale_price(row: Row, platform: Platform) -> float | None:
    row = {name: cell for name, cell in row.items() if name in platform.names}
    price: float | None = row.get("price")
    sale: float | None = row.get("sale_price") or None
    amount, percent = row.get("discount") or 0, row.get("discount_percent") or 0
    if letters(row.get("discount_mode") or "") == "percent":
        amount, percent = 0, amount
    if price and (amount or percent):
        sale = max(round(price - (amount or price * percent / 100), 2), 0)
    if sale is None or yes_or_no(row, "on_sale") is False:
        return None
    return sale if price is None or sale < price else None
