"""Shopify's export, in its older and newer column names."""

from intently.offline.ingest.platforms.platform import Platform

# What the shop chose in the Search & Discovery app, as handles.
_COMPLEMENTARY = (
    "Complementary products "
    "(product.metafields.shopify--discovery--product_recommendation.complementary_products)"
)

SHOPIFY = Platform(
    "Shopify products",
    (
        ("handle", "url handle"),
        ("option1 value", "variant price", "variant sku", "published on online store"),
    ),
    {
        "item_id": ("handle", "url handle"),
        "title": (),
        "description": ("body (html)",),
        "cross_sells": (_COMPLEMENTARY,),
        "category": ("product category", "standardized product type", "standard product type"),
        "product_type": ("type", "custom product type"),
        "brand": ("vendor",),
        "tags": (),
        "published": ("published on online store",),
        "status": (),
        "sku": ("variant sku",),
        "barcode": ("variant barcode", "variant barcodes", "barcodes"),
        "price": ("variant price",),
        "regular_price": ("variant compare at price", "compare-at price"),
        "tracker": ("variant inventory tracker", "inventory tracker"),
        "stock": ("variant inventory qty", "inventory quantity"),
        "policy": ("variant inventory policy", "continue selling when out of stock"),
        "image_url": ("image src", "product image url"),
        "variant_image": ("variant image url",),
        # Shopify's own export lacks these; export apps and shops add them.
        "product_id": ("id",),
        "variant_id": (),
    },
    link="id",
    shared_row=True,
    # Shopify lets a SKU be empty, repeated or changed.
    sku_is_id=False,
    never_sold_out=({"tracker": ("",)}, {"policy": ("continue", "true")}),
    # Shopify's category names hold commas, and a product has one category.
    separators={
        "category": r"\n",
        "brand": r"\n",
        "image_url": r"\n",
        "attribute": ";",
        "cross_sells": "[;,]",
    },
    no_category=r"^Uncategorized$",
    option_names=("option# name",),
    option_values=("option# value",),
    no_option="Default Title",
    # As in `Color (product.metafields.shopify.color-pattern)`.
    attribute_columns=r"(.+?)_?\(?product[._]metafields[._]shopify[._](?!_)",
    templates={"url": "/products/{item_id}"},
    apostrophes=True,
)
