"""What the ranker knows about a visitor and an item. Training and serving both call `features`."""

import numpy as np

from intently.core.auto.candidates import SOURCES, TREND_WEIGHT, Candidates, Source
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import (
    Doubles,
    DoubleTable,
    Floats,
    FloatTable,
    Ints,
    Longs,
    Scratch,
    WritableFloatTable,
    kernel,
    scratch,
    summing_kernel,
)
from intently.core.prefetch import prefetch, prefetch_lists
from intently.core.profile import interests
from intently.core.profile.interests import NEVER, OWN_COLUMNS
from intently.core.profile.profile import Profile
from intently.core.snapshot.models import Models
from intently.core.snapshot.signals import TREND, TREND_COLUMNS

# Each feature's name, and whether more of it may only raise (1) or only lower (-1) a score.
FEATURES = {
    "blend": 1,
    **{source.name.lower(): 1 for source in Source},
    **{f"{source.name.lower()}_share": 1 for source in Source},
    # The columns of `interests.own_items`.
    "now": 1,
    "past": 1,
    "views_now": 1,
    "steps_ago": -1,
    "dwell": 0,
    "views": 0,
    "purchases": 0,
    "left_in_cart": 1,
    "days_since_touch": 0,
    "days_since_purchase": 0,
    # The columns of `Trends.table`.
    "trend": 1,
    "interest": 0,
    "sales": 1,
    "lasting_sales": 1,
    "order_share": 1,
    "conversion": 1,
    "rebought": 0,
    "days_known": 0,
    "days_quiet": -1,
    "alike_now": 1,
    "alike_past": 1,
    "category_now": 1,
    "category_past": 1,
    "price": 0,
    "price_ratio": 0,
    "bpr": 1,
    "bpr_now": 1,
    "session_items": 0,
    "own_items": 0,
    "session_words": 0,
    "days_away": 0,
    # Against the visitor's other items: how often it was bought, and how much longer ago.
    "habit": 1,
    "days_behind": -1,
}
_COUNT = len(FEATURES)
BLEND, _SOURCES, _SHARES, _OWN, _TRENDS, _ALIKE, _PRICE, _BPR, _VISIT = map(
    list(FEATURES).index,
    (
        *("blend", "next_last", "next_last_share", "now", "trend"),
        *("alike_now", "price", "bpr", "session_items"),
    ),
)
# The blend enters as a logarithm, on the scale of the trees, which learn how to correct it.
BLEND_FLOOR = 0.02
_NO_TASTE = np.empty(0, np.float32)


def features(
    models: Models, catalog: LiveCatalog, profile: Profile, pool: Candidates, rows: Ints
) -> FloatTable:
    """[feature, candidate]"""
    zeros = scratch(max(len(catalog) + len(profile.unknown_items), 2 * len(catalog.terms)))
    table = np.zeros((_COUNT, len(rows)), np.float32)
    _from_pool(
        rows,
        pool.rows,
        pool.scores,
        pool.best,
        pool.blend,
        profile.own[1],
        models.trends.table,
        pool.best_trend,
        zeros,
        table,
    )
    table[_VISIT + 2] = len(profile.words[0])
    if len(catalog.terms):
        _from_catalog(
            rows,
            *profile.now,
            *profile.past,
            catalog.item_terms.starts,
            catalog.item_terms.ends,
            catalog.item_terms.values,
            catalog.rarities,
            catalog.term_attributes,
            catalog.term_numbers,
            catalog.compared_attribute("category"),
            catalog.compared_attribute("price"),
            zeros,
            table,
        )
    if bpr := models.bpr:
        taste = bpr.visitors[profile.visitors[0]] if profile.visitors else _NO_TASTE
        _from_bpr(rows, taste, *profile.now, bpr.items, table)
    return table


@kernel
def _from_pool(
    rows: Ints,
    pooled: Ints,
    scores: FloatTable,
    best: Doubles,
    blend: Doubles,
    own: DoubleTable,
    trends: FloatTable,
    best_trend: float,
    zeros: Scratch,
    table: WritableFloatTable,
) -> None:
    for row in rows:
        prefetch(trends, row * TREND_COLUMNS)
    slots = zeros.view(np.int32)
    for at, row in enumerate(pooled.view(np.uint32)):
        slots[row] = at + 1
    session_items, days_away, most_purchases = 0, NEVER, 0.0
    for at in range(len(own)):
        session_items += own[at, interests.NOW] > 0
        days_away = min(days_away, own[at, interests.DAYS_SINCE_TOUCH])
        most_purchases = max(most_purchases, own[at, interests.PURCHASES])
    for index, row in enumerate(rows):
        at, blended = slots[row] - 1, 0.0
        if row < len(trends):
            blended = TREND_WEIGHT * trends[row, TREND] / best_trend
            for column in range(TREND_COLUMNS):
                table[_TRENDS + column, index] = trends[row, column]
        if at >= 0:
            blended = blend[at]
            for source in range(SOURCES):
                table[_SOURCES + source, index] = scores[source, at]
                table[_SHARES + source, index] = min(scores[source, at] / best[source], 100)
        if 0 <= at < len(own):
            for column in range(OWN_COLUMNS):
                table[_OWN + column, index] = own[at, column]
            table[_VISIT + 4, index] = own[at, interests.PURCHASES] / (most_purchases + 1)
            table[_VISIT + 5, index] = own[at, interests.DAYS_SINCE_TOUCH] - days_away
        else:
            table[_OWN + interests.STEPS_AGO, index] = 2 * NEVER
            table[_OWN + interests.DAYS_SINCE_TOUCH, index] = table[_VISIT + 5, index] = NEVER
            table[_OWN + interests.DAYS_SINCE_PURCHASE, index] = NEVER
        table[BLEND, index] = np.log(blended + BLEND_FLOOR)
        table[_VISIT, index], table[_VISIT + 1, index] = session_items, len(own)
        table[_VISIT + 3, index] = days_away
    for row in pooled.view(np.uint32):
        slots[row] = 0


@kernel
def _from_catalog(
    rows: Ints,
    now: Ints,
    now_weights: Doubles,
    past: Ints,
    past_weights: Doubles,
    starts: Longs,
    ends: Longs,
    item_terms: Ints,
    rarities: Floats,
    attributes: Ints,
    numbers: Doubles,
    category: int,
    price: int,
    marks: Scratch,
    table: WritableFloatTable,
) -> None:
    """How much of an item's description the visitor's items share; rare values count for more."""
    prefetch_lists(past, starts, item_terms)
    prefetch_lists(rows, starts, item_terms)
    usual_price = priced = 0.0
    for side, items, weights in ((0, now, now_weights), (1, past, past_weights)):
        for index, item in enumerate(items):
            if item < len(starts):
                for position in range(starts[item], ends[item]):
                    term = item_terms[position]
                    marks[2 * term + side] += weights[index]
                    # An item with only a sale price has no number outside its sale.
                    if attributes[term] == price and numbers[term] >= 0 and not (side and len(now)):
                        usual_price += weights[index] * np.log1p(numbers[term])
                        priced += weights[index]
    for index, row in enumerate(rows):
        if row < len(starts):
            whole, shared_now, shared_past = 1e-9, 0.0, 0.0
            for term in item_terms[starts[row] : ends[row]].view(np.uint32):
                rarity = rarities[term]
                whole += rarity
                shared_now += rarity * marks[2 * term]
                shared_past += rarity * marks[2 * term + 1]
                if attributes[term] == category:
                    table[_ALIKE + 2, index] += marks[2 * term]
                    table[_ALIKE + 3, index] += marks[2 * term + 1]
                elif attributes[term] == price and numbers[term] >= 0:
                    table[_PRICE, index] = np.log1p(numbers[term])
                    if priced:
                        table[_PRICE + 1, index] = table[_PRICE, index] - usual_price / priced
            table[_ALIKE, index], table[_ALIKE + 1, index] = shared_now / whole, shared_past / whole
    for side, items in ((0, now), (1, past)):
        for item in items:
            if item < len(starts):
                for position in range(starts[item], ends[item]):
                    marks[2 * item_terms[position] + side] = 0


@summing_kernel
def _from_bpr(
    rows: Ints,
    taste: Floats,
    now: Ints,
    weights: Doubles,
    factors: FloatTable,
    table: WritableFloatTable,
) -> None:
    """Cosines with the visitor's stored taste, and with the session folded in as the mean of its
    items. Unlike products, cosines keep their scale from one training to the next."""
    for row in rows:
        for factor in range(0, factors.shape[1], 16):
            prefetch(factors, row * factors.shape[1] + factor)
    tastes = np.zeros((2, factors.shape[1]), np.float32)
    for factor in range(len(taste)):
        tastes[0, factor] = taste[factor]
    for index, item in enumerate(now):
        if item < len(factors):
            for factor in range(factors.shape[1]):
                tastes[1, factor] += weights[index] * factors[item, factor]
    stored_norm = folded_norm = np.float32(1e-12)
    for factor in range(factors.shape[1]):
        stored_norm += tastes[0, factor] * tastes[0, factor]
        folded_norm += tastes[1, factor] * tastes[1, factor]
    for index, row in enumerate(rows):
        if row < len(factors):
            stored = folded = np.float32(0)
            norm = np.float32(1e-12)
            for factor in range(factors.shape[1]):
                stored += tastes[0, factor] * factors[row, factor]
                folded += tastes[1, factor] * factors[row, factor]
                norm += factors[row, factor] * factors[row, factor]
            table[_BPR, index] = stored / np.sqrt(stored_norm * norm)
            table[_BPR + 1, index] = folded / np.sqrt(folded_norm * norm)
