"""PrestaShop's two layouts: the one that it imports, and the export of its list of products."""

from dataclasses import replace

from intently.offline.ingest.platforms.platform import Platform
from intently.offline.ingest.platforms.usual import USUAL

PRESTASHOP = Platform(
    "PrestaShop products",
    (("active (0/1)",), ("name *", "product id", "reference #")),
    {
        "item_id": ("product id", "id", "reference #"),
        "title": ("name *",),
        "short_description": ("summary",),
        "created_at": ("product creation date",),
        "cross_sells": ("accessories (x,y,z...)",),
        "category": ("categories (x,y,z...)",),
        "brand": ("manufacturer",),
        "tags": ("tags (x,y,z...)",),
        "sku": ("reference #",),
        "barcode": ("ean13",),
        "published": ("active (0/1)",),
        "visibility": (),
        "purchasable": ("available for order (0 = No, 1 = Yes)", "available for order"),
        "stock": ("quantity",),
        "policy": ("out of stock action", "action when out of stock", "out of stock"),
        # Not `Unit price`, which is the price of a kilogram or a litre.
        "price": ("price tax included", "price tax incl.", "price tax excluded", "price tax excl."),
        "discount": ("discount amount", "reduction amount"),
        "discount_percent": ("reduction per cent",),
        "sale_starts": ("discount from (yyyy-mm-dd)", "reduction from (yyyy-mm-dd)"),
        "sale_ends": ("discount to (yyyy-mm-dd)", "reduction to (yyyy-mm-dd)"),
        "image_url": ("image urls (x,y,z...)",),
        "options": ("feature (name:value:position)", "feature (name:value:position:customized)"),
        "url": (),
    },
    words={"visibility": {"both": True, "catalog": True, "search": False, "none": False}},
    never_sold_out=({"policy": ("1",)},),
    pairs=r"(?:^|,)([^:,]+):([^:,]+)",
)
PRESTASHOP_LIST = Platform(
    "PrestaShop's list of products",
    (("product id", "id"), ("reference",), ("price (tax excl.)", "base price"), ("quantity",)),
    {
        "item_id": ("product id", "id"),
        "title": USUAL["title"],
        "category": (),
        "sku": ("reference",),
        "published": ("status",),
        "stock": ("quantity",),
        "price": ("price (tax incl.)", "final price", "price (tax excl.)", "base price"),
        "image_url": ("image",),
        "url": (),
    },
    separators={"category": r"\n"},
    nothing_on_sale=(
        "in some versions its Status is 1 for what is sold out, and does not say what is enabled. "
        "Export only the enabled products and delete that column, or give a Google Merchant feed"
    ),
)
PRESTASHOP_LIST_TRANSLATED = replace(
    PRESTASHOP_LIST,
    # The first column's name is never translated.
    marks=(
        ("product id",),
        ("position", "posición", "posizione", "positie", "posição", "pozycja"),
        ("quantité", "menge", "cantidad", "quantità", "aantal", "quantidade", "ilość"),
    ),
    needs=("title", "published", "stock", "price"),
    cause="its column names are not English. Set your employee profile to English, and export it",
)
