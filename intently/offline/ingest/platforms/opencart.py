"""The Products sheet of OpenCart's Export/Import tool. OpenCart itself exports no table."""

from intently.offline.ingest.platforms.platform import Platform

# A column's name holds the code of its language. English comes first.
_LANGUAGES = ("en-gb", "en", "de-de", "fr-fr", "es-es", "it-it", "nl-nl", "pl-pl", "pt-br", "ru-ru")

OPENCART = Platform(
    "OpenCart products",
    (("product_id",), ("model",), ("stock_status_id", "image_name", "subtract")),
    {
        "item_id": ("product_id",),
        "title": (*(f"name({code})" for code in _LANGUAGES), "name"),
        "description": tuple(f"description({code})" for code in _LANGUAGES),
        "created_at": ("date_added",),
        "tags": tuple(f"tags({code})" for code in _LANGUAGES),
        "category": ("categories",),
        "brand": ("manufacturer",),
        "sku": (),
        "product_id": ("model",),
        "barcode": ("ean",),
        "published": ("status",),
        "stock": ("quantity",),
        "price": (),
        "image_url": ("image_name", "image"),
        "url": (),
    },
    separators={"brand": r"\n"},
    templates={
        "url": "/index.php?route=product/product&product_id={item_id}",
        "image_url": "/image/{image_url}",
    },
    html=True,
)
