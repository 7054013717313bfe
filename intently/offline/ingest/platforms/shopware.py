"""The default export profiles of Shopware 6 and 5."""

from intently.offline.ingest.platforms.platform import Platform

SHOPWARE = Platform(
    "Shopware products",
    (("product number",), ("price gross", "price net", "cover media url")),
    {
        "item_id": ("id", "product number"),
        "group_id": ("parent id",),
        "sku": ("product number",),
        "barcode": ("ean",),
        "title": ("name",),
        "category": ("categories",),
        "brand": ("manufacturer name",),
        "published": ("active",),
        "stock": (),
        "policy": ("is closeout",),
        "price": ("price gross", "price net"),
        "image_url": ("cover media url",),
        "url": (),
    },
    never_sold_out=({"policy": ("0", "false")},),
    separators={"category": r"\|", "brand": r"\n"},
)
SHOPWARE_5 = Platform(
    "Shopware 5 products",
    (("ordernumber",), ("mainnumber",)),
    {
        "item_id": ("ordernumber",),
        "group_id": ("mainnumber",),
        "description": ("description_long", "description"),
        "barcode": ("ean",),
        "title": ("name",),
        "category": ("categories",),
        "brand": ("supplier",),
        "published": ("active",),
        "stock": ("instock",),
        "policy": ("laststock",),
        "price": ("price_EK",),
        "regular_price": ("pseudoprice_EK",),
        "image_url": (),
        "url": (),
    },
    whole_variants=True,
    never_sold_out=({"policy": ("0",)},),
    separators={"category": r"\|", "image_url": r"\|", "brand": r"\n"},
)
