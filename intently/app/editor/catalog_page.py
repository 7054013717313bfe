"""Finding any item, on sale or not, and what the shop knows of it."""

from typing import Any

import numpy as np

from intently.app.editor.cards import cards
from intently.core.catalog.filters import Filters
from intently.core.catalog.index import Stock
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.catalog.text.search import matches
from intently.core.errors import FieldError
from intently.core.filter import OR, Condition, Filter
from intently.core.kernels import Ints
from intently.core.serving import ServingState
from intently.core.snapshot.models import ITEM, PURCHASES, VIEWS
from intently.core.vocabulary import UNKNOWN

PAGE = 24
_MOST_VARIANTS = 200


def find_items(catalog: LiveCatalog, typed: str, offset: int, time: int) -> dict[str, Any]:
    """One page of cards. With nothing typed, all products come, the most popular first."""
    rows = _matching(catalog, typed) if (typed := typed.strip()) else _products(catalog)
    ids = [catalog.ids[row] for row in rows[offset : offset + PAGE].tolist()]
    following = offset + PAGE if offset + PAGE < len(rows) else None
    return {"items": cards(catalog, ids, time), "total": len(rows), "next": following}


def _products(catalog: LiveCatalog) -> Ints:
    rows: Ints = catalog.order[catalog.product_rows[catalog.order] == catalog.order]
    return rows[catalog.stock[rows] != Stock.UNLISTED] if catalog.has_catalog else rows


def _matching(catalog: LiveCatalog, typed: str) -> Ints:
    """The item with this id, then those with these words, then those whose id holds the text."""
    by_words, relevance = matches(text_index(catalog), typed)
    by_words = by_words[np.lexsort((catalog.places[by_words], -relevance))]
    part = typed.casefold()
    by_id = [row for row in _products(catalog).tolist() if part in catalog.ids[row].casefold()]
    rows = np.concatenate([catalog.rows([typed]), by_words, np.array(by_id, np.int32)])
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    found: Ints = rows[rows != UNKNOWN]
    return found


def item_page(state: ServingState, row: int, time: int) -> dict[str, Any]:
    """A product's card, fields, variants and figures, and the stored rules that concern it."""
    catalog = state.catalog
    item_id, product = catalog.ids[row], catalog.product(row)
    variants = [one["item_id"] for one in product.variants[:_MOST_VARIANTS]] if product else []
    return {
        "item": cards(catalog, [item_id], time)[0],
        "fields": catalog.describe([item_id], time)[0],
        "variants": cards(catalog, variants, time) if variants else [],
        "figures": _figures(state, row),
        "rules": _rules(state, row, time),
    }


def _figures(state: ServingState, row: int) -> dict[str, float | None]:
    """As of the last training; None for what it did not learn."""
    models, rows = state.models, np.flatnonzero(state.catalog.product_rows == row)
    if state.snapshot.id is None:
        return dict.fromkeys(("views", "purchases", "trend", "showings"))
    items, views, purchases = models.histories.tallies.select(ITEM, VIEWS, PURCHASES)
    own, trend, showings = np.isin(items, rows), models.trends.trend, models.showings
    return {
        "views": int(views[own].sum()),
        "purchases": int(purchases[own].sum()),
        "trend": float(trend[rows[rows < len(trend)]].sum() / models.trends.average),
        "showings": None if showings is None else int(showings[rows[rows < len(showings)]].sum()),
    }


def _rules(state: ServingState, row: int, time: int) -> list[dict[str, Any]]:
    """Those that act on the item, and those that hold on its page."""
    catalog, found = state.catalog, []
    filters = Filters(catalog)  # the requests' own are for the event loop alone

    def passes(given: Filter | None) -> bool:
        try:
            rows = np.array([row], np.int32)
            return bool(given and filters.passing(_on_some_page(given), rows, "filter")[0])
        except FieldError:  # its attribute has gone
            return False

    for name, rule in sorted(state.plans.merchandising.rules.items()):
        is_pinned = rule.item_id and catalog.rows([rule.item_id])[0] == row
        roles = {"item": is_pinned or passes(rule.filter), "page": passes(rule.when)}
        about = {"name": name, "action": rule.action, "status": rule.status(time)}
        found += [about | {"role": role} for role, holds in roles.items() if holds]
    return found


def _on_some_page(given: Filter) -> Filter:
    """Without `same`, which an item meets beside one item and not beside another."""

    def plain(conditions: dict[str, Any]) -> dict[str, Condition]:
        return {name: one.model_copy(update={"same": None}) for name, one in conditions.items()}

    found: Filter = dict(plain({name: one for name, one in given.items() if name != OR}))
    if isinstance(either := given.get(OR), list):
        found[OR] = list(map(plain, either))
    return found
