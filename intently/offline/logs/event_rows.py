"""A sheet's rows as events, checked as the API checks an `Event`."""

import polars as pl

from intently.app.errors import UserError
from intently.app.events import ITEM_TYPES, KINDS, Event
from intently.app.fields import MAX_VALUE_LENGTH
from intently.offline.logs import ga4, names, shopify_orders
from intently.offline.logs.cells import NULLS, PLACEHOLDERS, Cells
from intently.offline.logs.emails import hashed
from intently.offline.logs.event_types import Types
from intently.offline.logs.sheet import LINE, Sheet
from intently.offline.logs.times import read_times

FIELDS = tuple(dict.fromkeys([*Event.model_fields, *names.COLUMNS]))
_IDS = [name for name in Event.model_fields if name.endswith("_id")]


class EventRows:
    """Reads one file's batches, in order. A row is taken, left out for a reason, or broken."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._cells = sheet, Cells(sheet)
        account, columns = sheet.account, sheet.columns
        self._ga4 = ga4.is_ga4(columns)
        shopify = shopify_orders.is_shopify(columns, account.columns)
        self._orders = shopify_orders.Orders() if shopify else None
        self._types = Types(self._cells, without=names.NOT_IN_GA4 if self._ga4 else ())
        self._only_type = "purchase" if shopify else None
        self._any_known_type = False
        own = ga4.NESTED if self._ga4 else [shopify_orders.ORDER_NAME] if shopify else []
        self.columns = [name for name in columns if name in FIELDS or name in own]
        account.ignored_columns = [name for name in columns if name not in self.columns]
        account.shape = ga4.SHAPE if self._ga4 else shopify_orders.SHAPE if shopify else None
        if "type" not in columns and not shopify:
            # One of them may hold types under a name that we do not know.
            self.columns += account.ignored_columns

    def read(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The events among these rows, with their items' features."""
        cells = self._cells
        rows = self._flat(rows)
        theirs, types = cells.text(rows["type"]), rows["ours"]
        self._types.leave_out_others(theirs, types)
        self._any_known_type |= types.is_not_null().any()
        cells.refuse("type", types.is_null(), f"use one of {', '.join(KINDS)}")
        self._leave_out_unsold(rows, types)
        ids = {name: cells.ids(rows[name]) for name in _IDS}
        ids |= self._people(rows, ids["visitor_id"], ids["user_id"])
        cells.leave_out(ids["visitor_id"].is_null(), "no visitor")
        on_item = types.is_in(ITEM_TYPES)
        values = cells.text(rows["value"])
        # NULL is an empty cell beside an item, but someone may well search for it.
        values = values.set((on_item & values.is_in(NULLS)).fill_null(False), None)
        no_item, no_value = on_item & ids["item_id"].is_null(), ~on_item & values.is_null()
        if self._ga4:  # where a shop's tags often send neither
            cells.leave_out(no_item.fill_null(False), "no item")
        if self._ga4 or "value" not in self._sheet.columns:
            cells.leave_out(no_value.fill_null(False), "no search term or list name")
        cells.refuse("item_id", no_item, _needed_by(on_item=True))
        cells.refuse("value", no_value, _needed_by(on_item=False))
        too_long = values.str.len_chars() > MAX_VALUE_LENGTH
        cells.refuse("value", too_long, f"a value has at most {MAX_VALUE_LENGTH} characters")
        times = read_times(cells, rows["timestamp"])
        amounts = {name: cells.amounts(rows[name]) for name in ("price", "quantity")}
        features = {name: self._remark(rows[name]) for name in names.FEATURES}
        # No message shows a cell of Shopify's: if it has slipped, it may be a name or an address.
        good = cells.check(rows.select(LINE) if self._orders else rows)
        events = {"timestamp": times, "type": types, "value": values} | ids | amounts | features
        return pl.DataFrame(events).filter(good)

    def finish(self) -> None:
        if self._types.others and not (self._any_known_type or self._ga4):
            found = self._types.others
            raise UserError(
                f"{self._sheet.path}: none of its event types is known: {', '.join(found)}. "
                f"Say what each means, as in --type '{found[0]}=view'."
            )

    def _flat(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With every field, and our type as `ours`."""
        absent = [name for name in FIELDS if name not in rows]
        rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        if self._orders:
            text = [self._cells.text(rows[name], PLACEHOLDERS) for name in self.columns]
            rows = rows.with_columns(text)
            if shopify_orders.ORDER_NAME not in rows:
                rows = rows.with_columns(pl.col("order_id").alias(shopify_orders.ORDER_NAME))
            rows = self._orders.complete(rows)
        if "type" in absent:
            if not self._only_type:
                account = self._sheet.account
                self._only_type = self._types.of_every_row(rows, account.ignored_columns)
                account.shape = f"{self._only_type} events, since no column holds a type"
            return rows.with_columns(ours=pl.lit(self._only_type))
        types = self._types.translate(self._cells.text(rows["type"]))
        return ga4.flatten(rows, types) if self._ga4 else rows.with_columns(ours=types)

    def _leave_out_unsold(self, rows: pl.DataFrame, types: pl.Series) -> None:
        def number(name: str) -> pl.Series:
            text = self._cells.text(rows[name]).str.replace(",", ".", literal=True)
            return text.cast(pl.Float64, strict=False)

        status = self._remark(rows["status"]).str.to_lowercase().str.strip_prefix("wc-")
        unsold = status.is_in(names.UNSOLD) | self._remark(rows["cancelled_at"]).is_not_null()
        unsold |= (number("quantity") < 0) | (number("price") < 0)
        bought = types == "purchase"
        returned = (types == names.RETURN) | (bought & unsold)
        self._cells.leave_out(returned.fill_null(False), "returns and cancellations")
        if self._only_type:
            nothing = bought & (number("quantity") == 0)
            self._cells.leave_out(nothing.fill_null(False), "a quantity of 0")

    def _people(
        self, rows: pl.DataFrame, visitors: pl.Series, users: pl.Series
    ) -> dict[str, pl.Series]:
        """Whoever a row names is its visitor, be it a customer or an address."""
        emails = self._remark(rows["email"])
        columns = self._sheet.columns
        if self._orders or not ("visitor_id" in columns or "user_id" in columns):
            users = users.fill_null(hashed(emails, every=True))
        visitors = visitors.fill_null(users)
        if "visitor_id" not in columns:
            # A guest of a shop that numbers only the customers who have an account.
            visitors = visitors.fill_null(hashed(emails, every=True))
        return {"visitor_id": visitors, "user_id": users}

    def _remark(self, column: pl.Series) -> pl.Series:
        """A column that no event needs never stops an import."""
        if column.dtype.is_nested():
            return pl.Series(column.name, dtype=pl.String).extend_constant(None, len(column))
        return self._cells.text(column, [*PLACEHOLDERS, *names.GA4_PLACEHOLDERS])


def _needed_by(*, on_item: bool) -> str:
    types = [name for name in KINDS if (name in ITEM_TYPES) == on_item]
    return f"{', '.join(types[:-1])} and {types[-1]} events need it"
