"""The settings that ranking reads."""

from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, field_validator

from intently.core.fields import Id
from intently.core.merchandising import Placement

DEFAULT_INTERNAL_FIELDS = [
    *("supplier", "cost", "cogs", "margin", "markup", "profit", "commission"),
    *("wholesale", "purchase_price", "buy_price", "buying_price", "warehouse", "internal"),
]
# What product pages show anyway, under the usual names.
DEFAULT_SEARCH_FIELDS = [
    *("title", "description", "category", "brand", "tags", "type", "product_type", "sku", "gtin"),
    *("mpn", "color", "colour", "size", "material", "pattern", "style", "gender", "flavor"),
    *("flavour", "author", "artist", "farbe", "größe", "couleur", "taille", "colore", "kleur"),
]


class Shop(BaseModel):
    """The settings that shape a list and how it is shown."""

    placements: dict[Id, Placement] = Field({}, description="Placements of the shop's own.")
    public_fields: list[str] = Field(
        [
            *("title", "category", "brand", "price", "regular_price", "currency"),
            *("url", "image_url", "available"),
        ],
        description="The catalog fields that the public key may read and filter by.",
    )
    internal_fields: list[Id] = Field(
        DEFAULT_INTERNAL_FIELDS,
        description="Attributes with one of these in their name never make items alike.",
    )
    search_fields: list[Id] = Field(
        DEFAULT_SEARCH_FIELDS,
        description="The catalog fields that a visitor's words match, beside `public_fields`.",
    )
    url_template: str | None = Field(
        None,
        pattern=r"^([^{}]|\{[A-Za-z_]\w*\})+$",
        description="Makes the `url` of items that have none, such as /products/{item_id}.",
    )
    currency: str | None = Field(
        None, pattern="^[A-Z]{3}$", description="The `currency` of items that have none."
    )
    timezone: str = Field(
        "UTC", description="The shop's time zone, such as Europe/Berlin, for the dates of rules."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("use an IANA time zone, such as Europe/Berlin") from None
        return name
