"""What an events table leaves implicit: whose event it is, its product, and its session."""

import narwhals as nw
import polars as pl

from intently.core.events import KEY_SEPARATOR, SESSION_GAP
from intently.offline.frames import Frame, beside
from intently.storage.database.catalog import CatalogDatabase

TIME_ORDER = ["timestamp", "position"]
OWNER = nw.coalesce("user_id", "visitor_id")


def product_names(catalog: CatalogDatabase) -> pl.DataFrame:
    """item_id, product: each variant and alias, and what it counts for."""
    schema = {"item_id": pl.String, "product": pl.String}
    return pl.DataFrame(catalog.changed_names(0), schema=schema, orient="row")


def with_products(events: Frame, names: pl.DataFrame) -> Frame:
    """Let an event on a variant or an alias count for its product."""
    if names.is_empty():
        return events
    joined = events.join(beside(events, names), on="item_id", how="left")
    return joined.with_columns(item_id=nw.coalesce("product", "item_id")).drop("product")


def with_sessions(events: Frame) -> Frame:
    """Add `session`, a number that the events of one session share.

    As in a live profile, an event without a session id continues the session of the event before
    it, unless the visitor was idle in between. Sessions belong to `visitor_id`, so that a login
    at the checkout does not part a purchase from the views that led to it.
    """
    idle = nw.col("timestamp").diff().over("visitor_id", order_by=TIME_ORDER)
    opens = nw.col("idle").is_null() | (nw.col("idle") >= SESSION_GAP)
    made_up = nw.concat_str(nw.lit(KEY_SEPARATOR), nw.col("key").cast(nw.String))
    carried = nw.col("label").fill_null(strategy="forward").over("visitor_id", order_by=TIME_ORDER)
    return (
        events.with_columns(idle=idle)
        .with_columns(label=nw.coalesce("session_id", nw.when(opens).then(made_up)))
        .with_columns(label=carried)
        .with_columns(session=nw.col("key").min().over("visitor_id", "label"))
        .drop("idle", "label")
    )
