"""Ecwid's export of its catalog, which holds categories and options too."""

from intently.offline.ingest.platforms.platform import Platform

ECWID = Platform(
    "Ecwid products",
    (("type",), ("product_internal_id", "product_is_available")),
    {
        "item_id": ("product_internal_id", "product_sku"),
        "type": (),
        "title": ("product_name",),
        "description": ("product_description",),
        "category": ("product_category_1",),
        "brand": ("product_brand",),
        "sku": ("product_sku",),
        "variant_id": ("product_variation_sku",),
        "barcode": ("product_upc",),
        "published": ("product_is_available",),
        "tracker": ("product_is_inventory_tracked",),
        "stock": ("product_quantity",),
        "policy": ("product_quantity_out_of_stock_behaviour",),
        "price": ("product_price",),
        "regular_price": ("product_compare_to_price",),
        "image_url": ("product_media_main_image_url",),
        "url": (),
    },
    link="id",
    variant=({"type": ("productvariation",)},),
    sku_is_id=False,
    left_out={"a category or an option": ({"type": ("category", "productoption")},)},
    never_sold_out=({"tracker": ("false",)}, {"policy": ("allowpreorder",)}),
    separators={"category": r"\n", "brand": r"\n"},
    levels="/",
    repeated={"category": r"productcategory\d+"},
    attribute_columns=r"product_(?:variation_option|attribute)_\{?([^{}]+)",
)
