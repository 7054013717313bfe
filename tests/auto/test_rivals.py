"""`sknn`, `ease` and `trending`, against their formulas in a few lines of numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intently.core.fields import DAY
from intently.offline.train import ease, sknn, trends
from tests.support.shop import START, Shop, event

pytestmark = pytest.mark.quick

SIZE = 12


def random_shop(seed):
    """Who viewed what, all at one instant, and the shop trained on it."""
    viewed = np.random.default_rng(seed).random((25, SIZE)) < 0.3
    viewed[0] = True
    events = [event(f"v{v}", "view", f"i{i}", timestamp=START) for v, i in np.argwhere(viewed)]
    shop = Shop(events)
    shop.send(event("me", "view", "i0"), event("me", "view", "i1"))
    interest = np.zeros(SIZE)
    interest[:2] = 0.7 / 1.7, 1 / 1.7
    return viewed.astype(float), interest, shop


def positive_scores(shop, strategy):
    scores = np.zeros(SIZE)
    for item in shop.ask(visitor_id="me", strategy=strategy, n=SIZE)["items"]:
        scores[int(item["item_id"][1:])] = max(item["score"], 0)
    return scores


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_ease(seed):
    viewed, interest, shop = random_shop(seed)
    inverse = np.linalg.inv(1.1 * viewed.T @ viewed + ease.PENALTY * np.eye(SIZE))
    weights = np.eye(SIZE) - inverse / inverse.diagonal()
    assert positive_scores(shop, "ease") == pytest.approx(interest @ weights.clip(0), abs=1e-5)


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_sknn(seed):
    viewed, interest, shop = random_shop(seed)
    viewed = viewed[viewed.sum(1) > 1]
    rarity = np.log1p(len(viewed) / (1 + viewed.sum(0)))
    similarity = viewed @ (interest * rarity) / np.sqrt(viewed.sum(1))
    expected = similarity @ viewed / similarity.sum()
    assert positive_scores(shop, "sknn") == pytest.approx(expected, abs=1e-5)


def test_sknn_prefers_a_later_session_and_a_purchase():
    def visit(name, day, type_):
        return [
            event(name, one, item, timestamp=START + day * DAY)
            for one, item in (("view", "a"), (type_, name))
        ]

    old = -sknn.HALF_LIFE_DAYS
    shop = Shop(
        [*visit("old", int(old), "view"), *visit("new", 0, "view"), *visit("sold", 0, "purchase")]
    )
    view = event("me", "view", "a")
    assert shop.ids(visitor_id="me", events=[view], strategy="sknn", max_seen=0) == [
        "sold",
        "new",
        "old",
    ]


def test_a_trend_halves_with_its_half_life_and_counts_a_visitor_once():
    earlier = START - int(trends.HALF_LIFE_DAYS * DAY)
    events = [event(f"v{n}", "view", "old", timestamp=earlier) for n in range(6)]
    events += [event(f"v{n}", "view", "new", timestamp=START) for n in range(4)]
    events += [event("fan", "view", "spam", timestamp=START, session_id=n) for n in range(100)]
    items = Shop(events).ask(strategy="trending")["items"]
    assert [item["item_id"] for item in items] == ["new", "old", "spam"]
    assert [item["score"] / items[-1]["score"] for item in items] == pytest.approx([4, 3, 1])
