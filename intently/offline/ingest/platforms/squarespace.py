"""Squarespace's export. Only a product's first row has its id."""

from intently.offline.ingest.platforms.platform import Platform

SQUARESPACE = Platform(
    "Squarespace products",
    (("product id [non editable]",),),
    {
        "item_id": ("product id [non editable]",),
        "variant_id": ("variant id [non editable]",),
        "title": (),
        "category": ("categories",),
        "tags": (),
        "sku": (),
        "barcode": ("gtin",),
        "published": ("visible",),
        "stock": (),
        "price": (),
        "sale_price": (),
        "on_sale": (),
        "page": ("product page",),
        "slug": ("product url",),
        "image_url": ("hosted image urls",),
        "url": (),
    },
    link="above",
    shared_row=True,
    separators={"image_url": r"\s+"},
    levels="/",
    option_names=("option name #",),
    option_values=("option value #",),
    templates={"url": "/{page}/p/{slug}"},
)
