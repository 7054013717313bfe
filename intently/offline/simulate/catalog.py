"""The simulated items in words: ids, titles and categories."""

from collections.abc import Sequence

import polars as pl
from numpy.random import Generator

from intently.offline.simulate.goods import BRANDS, COLOURS, GOODS, LINES, MODELS, STYLES
from intently.offline.simulate.stock import Numbers, Stock

COLUMNS = ("item_id", "title", "category", "brand", "price", "colour")


def describe(random: Generator, stock: Stock) -> pl.DataFrame:
    """One row for each item of the stock: the catalog's columns, and what a visitor would type."""
    # A shelf that is named for a style holds only that style.
    style = stock.part % STYLES if stock.parts > 1 else random.integers(STYLES, size=stock.size)
    styles = [name for goods in GOODS for name in goods.styles.split()]
    words = pl.DataFrame(
        {
            # Shuffled, so that an id tells nothing about its item.
            "number": random.permutation(stock.size) + 1,
            "path": _words([f"{one.department} > {one.category}" for one in GOODS], stock.kind),
            "noun": _words([goods.noun for goods in GOODS], stock.kind),
            "style": _words(styles, stock.kind * STYLES + style),
            "line": _words(LINES, stock.part // STYLES),
            "model": _words(MODELS, random.integers(len(MODELS), size=stock.size)),
            "brand": _words(BRANDS, stock.brand),
            "colour": _words([None, *COLOURS], stock.colour + 1),
            "price": stock.price,
        }
    )
    levels = ["path", "style", "line"][: 1 + (stock.parts > 1) + (stock.parts > STYLES)]
    # Items that would share a title are told apart as "Ridge", "Ridge 2" and so on.
    edition = pl.int_range(1, pl.len() + 1).over("brand", "model", "style", "noun", "colour")
    name = pl.concat_str(
        ["brand", "model", pl.when(edition > 1).then(edition), "style", "noun"],
        separator=" ",
        ignore_nulls=True,
    )
    colour = pl.col("colour").str.to_titlecase()
    width = len(str(stock.size))
    return words.with_columns(
        item_id=pl.format("sim-item-{}", pl.col("number").cast(pl.String).str.zfill(width)),
        title=pl.concat_str(name, colour, separator=", ", ignore_nulls=True),
        category=pl.concat_str(levels, separator=" > "),
        style_query=pl.format("{} {}", "style", "noun").str.to_lowercase(),
        brand_query=pl.format("{} {}", "brand", "noun").str.to_lowercase(),
    ).select(*COLUMNS, "style_query", "brand_query")


def _words(words: Sequence[str | None], rows: Numbers) -> pl.Series:
    return pl.Series(words, dtype=pl.String).gather(rows)
