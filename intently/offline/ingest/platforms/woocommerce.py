"""WooCommerce's export. It translates its column names, but not words such as `variation`."""

from dataclasses import replace

from intently.offline.ingest.platforms.platform import Names, Platform
from intently.offline.ingest.platforms.woocommerce_languages import TRANSLATIONS

_VISIBILITY = ("visibility in catalog", "visibility in catalogue")
_ENGLISH: Names = {
    "item_id": ("id",),
    "type": (),
    "sku": (),
    "barcode": ("GTIN, UPC, EAN, or ISBN",),
    "title": ("name",),
    "category": ("categories",),
    "brand": ("brands",),
    "tags": (),
    "published": (),
    "visibility": _VISIBILITY,
    # It already weighs the quantity, whether that is tracked, and backorders.
    "available": ("in stock?",),
    "price": ("regular price",),
    "sale_price": (),
    "sale_starts": ("date sale price starts",),
    "sale_ends": ("date sale price ends",),
    "image_url": ("images",),
    "group_id": ("parent",),
    "url": ("permalink",),
    "currency": (),
    "aliases": (),
}
_NAMES = {field: (*names, *TRANSLATIONS.get(field, ())) for field, names in _ENGLISH.items()}
# A file written for WooCommerce's importer has no ids yet.
_NAMES["item_id"] += ("sku", *TRANSLATIONS["sku"])
_KINDS = ("", "virtual", "downloadable", "downloadablevirtual", "virtualdownloadable")

WOOCOMMERCE = Platform(
    "WooCommerce products",
    (("type",), ("parent", *_VISIBILITY), ("regular price", "in stock?")),
    _NAMES,
    # It exports in batches, and adds the columns for attributes as it meets them.
    short_rows=True,
    parent_by_sku=True,
    variant=({"type": tuple(f"{of}variation{k}" for of in ("", "subscription") for k in _KINDS)},),
    words={
        # Of the other states, 0 is private and -1 a draft. This one is pending review.
        "published": {"2": False},
        "visibility": {"visible": True, "catalog": True, "search": False, "hidden": False},
    },
    option_names=("attribute # name", *TRANSLATIONS["option_name"]),
    option_values=("attribute # value(s)", "attribute # value", *TRANSLATIONS["option_value"]),
    apostrophes=True,
    html=True,
)
WOOCOMMERCE_TRANSLATED = replace(
    WOOCOMMERCE,
    marks=(
        ("type", *TRANSLATIONS["type"]),
        TRANSLATIONS["visibility"] + TRANSLATIONS["available"],
        TRANSLATIONS["visibility"] + TRANSLATIONS["published"],
    ),
    cell_marks=(
        r"(simple|variable|variation|grouped|external|bundle|composite|\S*subscription\S*)(, .*)?",
        r"visible|catalog|search|hidden",
    ),
    needs=("type", "title", "published", "available", "price"),
    cause=(
        "its column names are in a language or wording that Intently lacks, or some columns were "
        "not exported. Set your WordPress profile's language to English, and export all columns"
    ),
)
