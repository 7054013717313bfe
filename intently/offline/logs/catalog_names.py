"""What shops call a catalog's columns. Names are best first, and compared by letters and digits."""

from collections.abc import Mapping
from dataclasses import dataclass

Names = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Export:
    name: str | None
    # A file is this export if it has a column from each group.
    marks: tuple[tuple[str, ...], ...]
    names: Names


_IDS = (
    *("variant id", "product id", "id", "g:id", "item", "item no", "item number", "item code"),
    *("article id", "article number", "product code", "stock code", "sku", "variant sku"),
    *("handle", "url handle"),
)
_USUAL: Names = {
    "item_id": _IDS,
    "title": ("product title", "product name", "item name", "name", "prod name"),
    "category": ("categories", "item category", "product category", "category name",
                 "category path", "category code", "product type"),
    "brand": ("brands", "item brand", "product brand", "brand name", "manufacturer", "vendor"),
    "price": ("regular price", "unit price", "item price", "product price", "retail price"),
    "url": ("link", "product url", "permalink"),
    "image_url": ("image link", "image", "image src", "product image url", "images", "thumbnail"),
    "available": ("availability", "in stock", "is in stock", "is available", "stock status"),
    "group_id": ("item group id", "parent id", "parent sku", "parent"),
    "aliases": (),
    "sale_price": ("special price", "discounted price"),
    "sale_period": ("sale price effective date",),
    "stock": ("stock quantity", "stock level", "inventory", "inventory quantity", "qty in stock"),
    "published": ("is published", "active", "is active", "enabled"),
    "tags": (),
}  # fmt: skip

TABLE = Export(None, (), _USUAL)
MERCHANT = Export(
    "Google Merchant feed",
    (("id", "g:id"), ("availability", "g:availability"), ("link", "g:link", "image link")),
    {field: (*names, *(f"g:{name}" for name in (field, *names))) for field, names in _USUAL.items()}
    | {
        "item_id": ("id", "g:id"),
        "category": ("product type", "g:product type"),
        "google_product_category": ("g:google product category",),
    },
)
SHOPIFY = Export(
    "Shopify products",
    (
        ("handle", "url handle"),
        ("option1 value", "variant price", "variant sku", "published on online store"),
    ),
    {
        "item_id": ("handle", "url handle"),
        "title": (),
        "category": ("product category", "standardized product type", "standard product type"),
        "product_type": ("type", "custom product type"),
        "brand": ("vendor",),
        "tags": (),
        "published": ("published on online store",),
        "status": (),
        "sku": ("variant sku",),
        "barcode": ("variant barcode", "variant barcodes", "barcodes"),
        "price": ("variant price",),
        "tracker": ("variant inventory tracker", "inventory tracker"),
        "stock": ("variant inventory qty", "inventory quantity"),
        "policy": ("variant inventory policy", "continue selling when out of stock"),
        "image_url": ("image src", "product image url"),
        "variant_image": ("variant image url",),
        # Shopify's own export lacks these; export apps and shops add them.
        "product_id": ("id",),
        "variant_id": (),
        "aliases": (),
        **{f"option{n}_{part}": () for n in (1, 2, 3) for part in ("name", "value")},
    },
)
WOOCOMMERCE = Export(
    "WooCommerce products",
    (("type",), ("parent", "visibility in catalog"), ("regular price", "in stock?")),
    {
        "item_id": ("id", "sku"),
        "type": (),
        "sku": (),
        "barcode": ("GTIN, UPC, EAN, or ISBN",),
        "title": ("name",),
        "category": ("categories",),
        "brand": ("brands",),
        "tags": (),
        "published": (),
        "visibility": ("visibility in catalog",),
        "available": ("in stock?",),
        "price": ("regular price",),
        "sale_price": (),
        "sale_starts": ("date sale price starts",),
        "sale_ends": ("date sale price ends",),
        "image_url": ("images",),
        "group_id": ("parent",),
        "url": ("permalink",),
        "aliases": (),
    },
)
_VARIANTS = Export(
    None,
    (("variant id",), ("product id",)),
    {**_USUAL, "group_id": (*_USUAL["group_id"], "product id")},
)
EXPORTS = (SHOPIFY, WOOCOMMERCE, MERCHANT, _VARIANTS)

# Columns that hold further ids of an item, where they are not its `item_id`.
OTHER_IDS = (
    *("id", "product_id", "sku", "variant_sku", "handle", "url_handle"),
    *("gtin", "ean", "upc", "barcode"),
)
# Every attribute is indexed and makes items alike, which prose and bookkeeping should not.
# Matched against a column's whole name, in lower case with `_` between words.
NOT_ATTRIBUTES = "|".join(
    (
        r"(.*_)?(description|html|body|summary|images?|links?|urls?|thumbnail)(_\d+)?",
        r"(seo|meta|tax|shipping|ads|adwords|display_ads|unit_pricing|custom_number)(_.*)?",
        r"(created|updated|modified|published|deleted)(_at|_on|_date)?|(last|date)_(modified|updated)",
        r"cost(_price|_per_item|_of_goods_sold)?|purchase_price|margin|compare_at_price|currency",
        r"mpn|identifier_exists|promotion_id|(availability|expiration)_date|pub_?date|guid",
        r"(in|ex)cluded_destination|(min|max)_handling_time|auto_pricing_min_price|ships_from_country",
        r"product_(highlight|detail)|installment|subscription_cost|loyalty_program|unnamed_\d+",
    )
)

# Compared by letters and digits, in lower case.
YES = frozenset({
    "true", "t", "yes", "y", "on", "1", "instock", "available", "preorder", "backorder",
    "onbackorder", "availablefororder", "buildtoorder", "limitedavailability",
    "active", "enabled", "publish", "published",
})  # fmt: skip
NO = frozenset({
    "false", "f", "no", "n", "off", "0", "outofstock", "soldout", "unavailable", "discontinued",
    "inactive", "disabled", "draft", "archived", "unlisted", "private", "unpublished",
})  # fmt: skip
