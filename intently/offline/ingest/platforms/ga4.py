"""GA4's BigQuery export, whose events hold lists of items and of parameters, as flat rows."""

import polars as pl

from intently.core.events import ITEM_TYPES, REFUND
from intently.offline.ingest.events.names import GA4_PLACEHOLDERS

NESTED = ("event_params", "items", "ecommerce")
_LEVELS = ("item_category", *(f"item_category{level}" for level in range(2, 6)))
_NOTHING = pl.lit(None, pl.String)


def flatten(rows: pl.DataFrame, types: pl.Series) -> pl.DataFrame:
    """One row for each item of an event on items, and one for any other event.

    `types` are ours, null for other events. They come back as the column `ours`.
    """
    ours, schema = pl.col("ours"), rows.schema

    def parameter(key: str) -> pl.Expr:
        entry = _inner(schema["event_params"])
        if not isinstance(entry, pl.Struct) or not {"key", "value"} <= entry.to_schema().keys():
            return _NOTHING
        one = pl.element().struct
        values = one.field("value").filter(one.field("key") == key)
        value = pl.col("event_params").list.eval(values).list.first()
        kind = entry.to_schema()["value"]
        return pl.coalesce(_field(value, kind, name) for name in ("string_value", "int_value"))

    order = _field(pl.col("ecommerce"), schema.get("ecommerce"), "transaction_id")
    rows = rows.with_columns(ours=types).with_columns(
        session_id=parameter("ga_session_id"),
        order_id=pl.when(ours.is_in(["purchase", REFUND])).then(
            pl.coalesce(order, parameter("transaction_id"))
        ),
        value=pl.when(ours == "search")
        .then(parameter("search_term"))
        .when(ours == "navigate")
        .then(parameter("item_list_name")),
        currency=parameter("currency"),
    )
    entry = _inner(schema.get("items"))
    if isinstance(entry, pl.Struct):
        listed = _field(pl.col("items").list.first(), entry, "item_list_name")
        rows = rows.with_columns(
            value=pl.coalesce("value", pl.when(ours == "navigate").then(listed)),
            items=pl.when(
                ours.is_in([*ITEM_TYPES, REFUND]) & (pl.col("items").list.len() > 0)
            ).then("items"),
        )
        rows = rows.drop("event_params").explode("items")

    def item(name: str) -> pl.Expr:
        return _field(pl.col("items"), entry, name)

    return rows.with_columns(
        # GA4 asks for an id or a name.
        item_id=pl.coalesce(item("item_id"), item("item_name")),
        title=item("item_name"),
        brand=item("item_brand"),
        category=pl.concat_str(map(item, _LEVELS), separator=" > ", ignore_nulls=True),
        price=item("price"),
        quantity=item("quantity"),
    ).drop(NESTED, strict=False)


def _inner(dtype: object) -> object:
    return dtype.inner if isinstance(dtype, pl.List) else None


def _field(record: pl.Expr, dtype: object, name: str) -> pl.Expr:
    """BigQuery's JSON leaves out what is null, so any field may be absent."""
    if isinstance(dtype, pl.Struct) and name in dtype.to_schema():
        text = record.struct.field(name).cast(pl.String).str.strip_chars()
        return pl.when(~text.is_in(["", *GA4_PLACEHOLDERS])).then(text)
    return _NOTHING
