"""The one events table that readers write and that training and replay read."""

import polars as pl

# Rows are in no order. Time order is (timestamp, position); `key` is unique.
EVENTS = pl.Schema(
    {
        "key": pl.Int64,
        "timestamp": pl.Int64,  # microseconds since 1970, UTC
        "position": pl.Int64,  # orders the events of one instant as their source did
        "type": pl.String,
        "visitor_id": pl.String,
        "user_id": pl.String,
        "session_id": pl.String,
        "item_id": pl.String,
        "value": pl.String,
        "event_id": pl.String,
        "order_id": pl.String,
        "recommendation_id": pl.String,
        "price": pl.Float64,
        "quantity": pl.Float64,
        "currency": pl.String,
        "client": pl.Int64,  # only on events that came with the public key; see `app/clients.py`
    }
)
