"""The patterns that a recommender is meant to find are in a shop of the demo's size."""

import polars as pl
import pytest

from intently.core.events import KINDS
from intently.offline.simulate.shop import write_shop

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    return write_shop(folder, events=40_000, visitors=2000, items=300, format="parquet")


@pytest.fixture(scope="module")
def events(files):
    catalog = pl.read_parquet(files.catalog).rename({"price": "list_price"})
    return pl.read_parquet(files.events).join(
        catalog, on="item_id", how="left", maintain_order="left"
    )


def lift(rows, feature, within):
    """How much more often a row shares the feature with the one before than chance would have."""
    rows = rows.drop_nulls(feature)
    same = rows.select(pl.col(feature) == pl.col(feature).shift().over(within))[feature].mean()
    return same / (rows[feature].value_counts(normalize=True)["proportion"] ** 2).sum()


def test_every_type_of_event_occurs(events):
    assert set(events["type"]) == set(KINDS)


def test_a_session_keeps_to_a_category_and_often_to_a_brand(events):
    views = events.filter(type="view")
    assert lift(views, "category", "session_id") > 8
    assert lift(views, "brand", ["session_id", "category"]) > 4


def test_a_menu_entry_is_the_category_that_is_viewed_next(events):
    following = pl.col("category").shift(-1).over("session_id")
    opened = events.with_columns(following).filter(type="navigate")
    assert (opened["value"] == opened["category"]).mean() > 0.7


def test_visitors_look_at_items_again(events):
    views = events.filter(type="view")
    assert 0.4 < views.n_unique(["session_id", "item_id"]) / len(views) < 0.8


def test_tastes_last_from_one_session_to_the_next(events):
    firsts = events.filter(type="view").unique("session_id", keep="first", maintain_order=True)
    assert lift(firsts, "category", "visitor_id") > 3


def test_popularity_has_a_long_tail(events):
    counts = events["item_id"].drop_nulls().value_counts(sort=True)["count"]
    assert counts.head(30).sum() > 0.3 * counts.sum()
    assert len(counts) > 290


def test_tents_are_bought_with_sleeping_bags(events):
    bought = events.filter(type="purchase")
    with_tents = bought.filter(pl.col("category").eq("Outdoor > Tents").any().over("order_id"))
    commonest = with_tents["category"].value_counts(sort=True)["category"].head(2)
    assert set(commonest) == {"Outdoor > Tents", "Outdoor > Sleeping Bags"}


def test_consumables_are_bought_again_and_other_things_rarely(events):
    bought = events.filter(type="purchase").with_columns(
        again=~pl.col("item_id").is_first_distinct().over("visitor_id"),
        consumable=pl.col("category").str.contains("(Coffee|Tea|Socks|Gas|Candles)$"),
    )
    again = dict(bought.group_by("consumable").agg(pl.mean("again")).iter_rows())
    assert again[True] > 0.1
    assert again[True] > 4 * again[False]


def test_an_order_holds_what_was_left_in_the_cart_at_its_list_price(events):
    bought = events.filter(type="purchase")
    stories = events.filter(pl.col("type").is_in(["cart", "uncart", "purchase"]))
    stories = stories.group_by("session_id", "item_id").agg(pl.col("type").str.join(" "))
    assert set(stories["type"]) == {"cart", "cart uncart", "cart purchase"}
    assert bought["price"].equals(bought["list_price"])
    assert bought["quantity"].min() == 1
    assert bought.n_unique(["order_id", "timestamp"]) == bought["session_id"].n_unique()


def test_a_larger_catalog_has_more_categories_and_brands(files, tmp_path):
    larger = write_shop(tmp_path, events=1, visitors=1, items=30_000, format="parquet")
    small, large = pl.read_parquet(files.catalog), pl.read_parquet(larger.catalog)
    for feature in ("category", "brand"):
        assert large[feature].n_unique() > 5 * small[feature].n_unique() > 50
