"""Google Merchant's feed, as XML or text."""

from intently.offline.ingest.platforms.platform import Platform
from intently.offline.ingest.platforms.usual import USUAL

MERCHANT = Platform(
    "Google Merchant feed",
    (("id", "g:id"), ("availability", "g:availability"), ("link", "g:link", "image link")),
    {field: (*names, *(f"g:{name}" for name in (field, *names))) for field, names in USUAL.items()}
    | {
        "item_id": ("id", "g:id"),
        "category": ("product type", "g:product type"),
        "google_product_category": ("g:google product category",),
    },
    is_table=True,
    repeated={"category": "g?producttype"},
    whole_prices=True,
)
