"""Magento's and Adobe Commerce's export of products."""

from intently.offline.ingest.platforms.platform import Platform

MAGENTO = Platform(
    "Magento products",
    (("sku",), ("attribute set code", "store view code", "product online")),
    {
        "item_id": ("sku",),
        "store_view": ("store view code",),
        "title": ("name",),
        "short_description": (),
        "cross_sells": ("crosssell skus",),
        "category": ("categories",),
        "brand": ("manufacturer",),
        "published": ("product online", "status"),
        "visibility": (),
        "available": ("is in stock",),
        "stock": ("qty",),
        "tracker": ("manage stock",),
        "default_tracker": ("use config manage stock",),
        "price": (),
        "sale_price": ("special price",),
        "sale_starts": ("special price from date", "special from date"),
        "sale_ends": ("special price to date", "special to date"),
        "slug": ("url key",),
        "url": (),
        "image_url": ("base image", "image"),
        "options": ("additional attributes",),
        "variants": ("configurable variations",),
    },
    words={
        "published": {"2": False},
        "visibility": {
            "Catalog, Search": True,
            "Catalog": True,
            "Search": False,
            "Not Visible Individually": False,
            "1": False,
            "3": False,
        },
    },
    never_sold_out=({"tracker": ("0",), "default_tracker": ("0",)},),
    levels="/",
    no_category=r"^Default Category(/|$)",
    # Magento puts its own bookkeeping among the attributes.
    pairs=(
        r"(?:^|,)(?!(?:\w+_options|quantity_and_stock_status|shipment_type|cost)=)"
        r"(\w+)=(.*?)(?=,\w+=|$)"
    ),
    templates={"url": "/{slug}.html", "image_url": "/media/catalog/product{image_url}"},
)
MAGENTO_1 = Platform(
    "Magento 1 products",
    (("sku",), ("_attribute_set",), ("_type", "_store")),
    {"item_id": ("sku",)},
    refused="it spreads a product over rows that have no id. Give a Google Merchant feed instead",
)
