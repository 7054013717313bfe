"""BigCommerce's two exports. Variants follow their product, and their ids may equal products'."""

from dataclasses import replace

from intently.offline.ingest.platforms.platform import Platform

_NAMES = {
    "item_id": ("product id", "id", "product code/sku", "sku"),
    "kind": ("item type", "item"),
    "title": ("product name", "name"),
    "description": ("product description",),
    "sku": ("product code/sku", "sku"),
    "barcode": ("product upc/ean", "upc/ean"),
    "category": ("categories",),
    "brand": ("brand name",),
    "published": ("product visible?", "is visible"),
    "purchasable": ("allow purchases?",),
    "tracker": ("track inventory", "inventory tracking"),
    "stock": ("current stock level", "current stock"),
    "price": (),
    "sale_price": (),
    "url": ("product url",),
    "image_url": ("product image url - 1", "internal image url (export)"),
    "variant_image": ("variant image url",),
    "options": (),
}

BIGCOMMERCE = Platform(
    "BigCommerce products",
    (("item",), ("id",), ("inventory tracking", "is visible")),
    _NAMES,
    link="above",
    variant=({"kind": ("variant", "sku")},),
    left_out={"an image, video or rule of a product": ({"kind": ("image", "video", "rule")},)},
    never_sold_out=({"tracker": ("none",)},),
    stock_on_product=({"tracker": ("product", "byproduct")},),
    separators={"category": ";", "brand": r"\n"},
    levels=r"(?<!\\)/",
    # Type=Swatch|Name=Color|Value=Silver[#cccccc], with nothing before the next option.
    pairs=r"Name=([^|]+)\|Value=(.*?)(?:\[[^]]*\])?\s*(?=Type=|$)",
)
BIGCOMMERCE_LEGACY = replace(
    BIGCOMMERCE,
    marks=(("item type",), ("product code/sku", "product visible?", "allow purchases?")),
    # A variant's name is its options: [S]Size=S,[CS]Color=Red:#ff0000.
    options_in="title",
    pairs=r"\[\w+\]([^=]+)=(.*?)(?::[^,]*)?(?=,\[|$)",
)
