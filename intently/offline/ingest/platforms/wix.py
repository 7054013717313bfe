"""Wix Stores' export, of its older and its newer catalog."""

from intently.offline.ingest.platforms.platform import Platform

WIX = Platform(
    "Wix products",
    (("handleId", "handle"), ("fieldType",)),
    {
        "item_id": ("handleId", "handle"),
        "type": ("fieldType",),
        "title": ("name",),
        "description": ("plainDescription",),
        "category": ("collection", "categorySlugs"),
        "brand": (),
        "sku": (),
        "barcode": (),
        "published": ("visible",),
        "stock": ("inventory",),
        "policy": ("preOrderEnabled",),
        "price": (),
        "regular_price": ("strikethroughPrice",),
        "surcharge": (),
        "discount": ("discountValue",),
        "discount_mode": (),
        "image_url": ("productImageUrl", "media"),
        "url": (),
    },
    link="id",
    variant=({"type": ("variant",)},),
    left_out={"an image of a product": ({"type": ("media",)},)},
    never_sold_out=({"policy": ("true",)},),
    # A colour is written #ff0000:Red.
    separators={
        "category": ";",
        "image_url": ";",
        "brand": r"\n",
        "option": r";|(?i:#\w+|rgb\([^)]*\)):",
    },
    option_names=("productOptionName#",),
    option_values=("productOptionDescription#", "productOptionChoices#"),
    templates={"image_url": "https://static.wixstatic.com/media/{image_url}"},
)
