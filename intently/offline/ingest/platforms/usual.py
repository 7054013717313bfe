"""Plain tables and Google Merchant feeds: their usual columns, and words for yes and no."""

from intently.offline.ingest.platforms.platform import Names, Platform

_IDS = (
    *("variant id", "product id", "id", "g:id", "item", "item no", "item number", "item code"),
    *("article id", "article number", "product code", "stock code", "sku", "variant sku"),
    *("handle", "url handle"),
)
USUAL: Names = {
    "item_id": _IDS,
    "title": ("product title", "product name", "item name", "name", "prod name", "post title",
              "artikelname", "produktname", "bezeichnung", "titel", "nom", "titre", "nombre",
              "título", "nome", "titolo", "naam", "nazwa"),
    "description": ("product description", "item description", "long description", "body html",
                    "description html", "post content", "beschreibung", "descripción",
                    "descrizione", "beschrijving", "descrição", "opis"),
    "short_description": ("summary", "post excerpt", "kurzbeschreibung"),
    "category": ("categories", "item category", "product category", "category name",
                 "category path", "category code", "product type"),
    "brand": ("brands", "item brand", "product brand", "brand name", "manufacturer", "vendor"),
    "price": ("unit price", "item price", "product price", "retail price", "verkaufspreis",
              "preis", "prix", "precio", "prezzo", "prijs", "preço", "cena"),
    "regular_price": ("compare at price",),
    "sale_price": ("special price", "discounted price"),
    "sale_starts": ("sale start", "sale start date", "special from date"),
    "sale_ends": ("sale end", "sale end date", "special to date"),
    "sale_period": ("sale price effective date",),
    "currency": ("currency code", "price currency"),
    "url": ("link", "product url", "permalink"),
    "image_url": ("image link", "image", "image src", "product image url", "images", "thumbnail"),
    "available": ("availability", "in stock", "is in stock", "is available", "stock status"),
    "group_id": ("item group id", "parent id", "parent sku", "parent"),
    "aliases": (),
    "created_at": ("created", "created on", "created date", "date created", "creation date",
                   "date added", "added at", "published at", "post date"),
    "cross_sells": ("cross sell", "cross sell ids", "cross sell skus"),
    "recommendable": (),
    "stock": ("stock quantity", "stock level", "inventory", "inventory quantity", "qty in stock",
              "stock qty", "current stock", "quantity in stock", "quantity available", "on hand",
              "lagerbestand", "bestand", "existencias", "giacenza", "voorraad", "estoque",
              "stan magazynowy"),
    "published": ("is published", "active", "is active", "enabled", "visible", "is visible",
                  "aktiv", "actif", "activo", "attivo", "actief", "ativo", "aktywny"),
    "tags": (),
}  # fmt: skip
# A shop may add these to any export, under their own names.
IN_ANY_EXPORT = ("currency", "aliases", "description", "created_at", "cross_sells", "recommendable")
# These may be about anything, so they stay attributes, and only a cell that leaves no doubt
# decides availability: a usual word in the first, a number in the second.
STATUSES = ("status", "post_status", "product_status", "visibility", "catalog_visibility")
QUANTITIES = ("quantity", "qty")

TABLE = Platform(None, (), USUAL, is_table=True)
VARIANT_TABLE = Platform(
    None,
    (("variant id",), ("product id",)),
    {**USUAL, "group_id": (*USUAL["group_id"], "product id")},
    is_table=True,
)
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
        r"cost(_price|_per_item|_of_goods_sold)?|purchase_price|margin|wholesale_price",
        r"mpn|identifier_exists|promotion_id|(availability|expiration)_date|pub_?date|guid",
        r"(in|ex)cluded_destination|(min|max)_handling_time|auto_pricing_min_price|ships_from_country",
        r"product_(highlight|detail)|installment|subscription_cost|loyalty_program|unnamed_\d+",
    )
)

# Compared by letters and digits, in lower case.
YES = frozenset({
    "true", "t", "yes", "y", "on", "1", "instock", "available", "preorder", "backorder",
    "onbackorder", "availablefororder", "buildtoorder", "limitedavailability",
    "active", "enabled", "publish", "published", "visible", "unlimited",
    "ja", "wahr", "oui", "vrai", "sí", "si", "sì", "verdadero", "vero", "waar", "sim", "tak",
})  # fmt: skip
NO = frozenset({
    "false", "f", "no", "n", "off", "0", "outofstock", "soldout", "unavailable", "discontinued",
    "inactive", "disabled", "draft", "archived", "unlisted", "private", "unpublished",
    "hidden", "trash", "deleted",
    "nein", "falsch", "non", "faux", "falso", "nee", "onwaar", "não", "nie",
})  # fmt: skip
