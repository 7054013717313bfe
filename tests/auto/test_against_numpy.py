"""Each source and feature of `auto`, against a few lines of plain numpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from intently.core.auto import candidates
from intently.core.auto.layout import current_layout
from intently.core.auto.sources import matching
from intently.core.auto.strategy import Auto
from intently.core.profile import interests
from intently.core.snapshot import models as columns
from intently.core.snapshot.models import PURCHASES, Domain
from intently.core.strategies.options import NEIGHBOURS, WEIGHTS
from intently.core.strategies.sknn import NEIGHBOURS as NEAREST_SESSIONS
from tests.auto.visits import request_of
from tests.support.shop import event

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module", params=[0, 1, 2])
def request_(request, trained):
    """A returning buyer, who has used a menu and viewed four items."""
    random, models = np.random.default_rng(request.param), trained.models
    histories = models.histories
    bought = np.add.reduceat(histories.tallies[:, PURCHASES], histories.tally_offsets[:-1])
    visitor = histories.visitors[int(random.choice(np.flatnonzero(bought > 2)))]
    sold_after = models.links.items.owners()[models.links.shares[:, columns.BOUGHT] > 0]
    linked_words = sold_after[sold_after >= len(models.popularity)] - len(models.popularity)
    events = [event(visitor, "navigate", models.words[int(random.choice(linked_words))])]
    events += [event(visitor, "view", models.catalog.ids[row]) for row in random.choice(60, 4)]
    request = request_of(trained, visitor, events)
    return request.of(request.models.for_auto)


@pytest.fixture(scope="module")
def found(request_):
    """Each feature by name, for every row of the catalog."""
    table = Auto(request_).features(np.arange(len(request_.catalog), dtype=np.int32))
    return dict(zip(current_layout().names, table, strict=True))


@pytest.fixture(scope="module")
def check(found):
    def check(**expected):
        for name, values in expected.items():
            assert np.any(values), f"{name} is all zeros, which shows nothing"
            values = np.broadcast_to(values, found[name].shape)
            assert_allclose(found[name], values, rtol=1e-4, atol=1e-6, err_msg=name)

    return check


def vector(request, weighted, size=None):
    return np.bincount(*weighted, minlength=size or len(request.catalog))


def matrix(lists, values=1, columns=None, request=None):
    """[list, value]"""
    dense = np.zeros((len(lists), columns or len(request.catalog)))
    dense[lists.owners(), lists.values] = values
    return dense


def terms_of(catalog):
    """[item, term]"""
    return matrix(catalog.index.item_terms, columns=len(catalog.terms))


def own_column(request, column, otherwise=0):
    values = np.full(len(request.catalog), otherwise, float)
    values[request.profile.touched] = request.profile.own[1][:, column]
    return values


def test_links(request_, check):
    links, profile, items = request_.models.links, request_.profile, len(request_.catalog)
    origins = {
        "last": (profile.now[0][:1], [1]),
        "now": profile.now,
        "past": profile.past,
        "words": (profile.words[0] + items, profile.words[1]),
    }
    for kind, column in {
        "next": columns.NEXT,
        "near": columns.NEAR,
        "bought": columns.BOUGHT,
    }.items():
        shares = matrix(links.items, links.shares[:, column], request=request_)
        for name, origin in origins.items():
            check(**{f"{kind}_{name}": vector(request_, origin, len(shares)) @ shares})


def test_sknn(request_, check):
    index = request_.models.sessions
    holds = matrix(index.sessions, columns=len(index.weights))
    similarity = vector(request_, request_.profile.interests) * index.rarity @ holds * index.weights
    similarity[np.argsort(-similarity)[NEAREST_SESSIONS:]] = 0
    check(
        sknn=similarity @ matrix(index.items, index.strengths, request=request_) / sum(similarity)
    )


def test_ease(request_, check):
    ease, profile = request_.models.ease, request_.profile
    weights = matrix(ease.items, ease.weights, request=request_)
    check(
        ease_now=vector(request_, profile.now)[: len(weights)] @ weights,
        ease_past=vector(request_, profile.past)[: len(weights)] @ weights,
    )


def test_fch(request_, check):
    """Views fill the list, so the menu entry, which is on a lower level, is not compared."""
    ratings = request_.models.peers.ratings
    views = matrix(ratings, columns=1000)[Domain.VIEW :: len(Domain), : len(request_.catalog)]
    own = vector(request_, request_.profile.now) > 0
    cosines = views @ own / np.sqrt(np.maximum(views.sum(1), 1) * own.sum())
    nearest = np.argsort(cosines.round(9), kind="stable")[-NEIGHBOURS:]
    nearest = nearest[cosines[nearest] > 0]
    check(fch=WEIGHTS["view"] * cosines[nearest] @ views[nearest] / len(nearest))


def test_matching(request_, check):
    has, (items, weights) = terms_of(request_.catalog), request_.profile.interests
    wanted = weights[: matching.ITEMS] @ has[items[: matching.ITEMS]] * request_.catalog.compared
    most_popular = has * (has.cumsum(0) <= matching.MATCHES_PER_TERM)
    check(matching=most_popular @ (wanted * np.log(len(has) / np.maximum(has.sum(0), 1))))


def test_bpr_list(request_, check):
    bpr, expected = request_.models.bpr, np.zeros(len(request_.catalog))
    listed = bpr.lists[request_.profile.visitors[0]]
    expected[listed] = 10 / (10 + np.arange(len(listed)))
    check(bpr_list=expected)


def test_shares_and_the_blend(request_, found, check):
    trends, is_new = request_.models.trends, own_column(request_, interests.STEPS_AGO) == 0
    blend = candidates.TREND_WEIGHT * trends.trend / trends.trend.max()
    for score in current_layout().sources.scores:
        share = found[score.name] / found[score.name][is_new].max()
        check(**{f"{score.name}_share": share.clip(max=100)})
        blend = blend + score.blend_weight * share.clip(max=1)
    again = np.where(found["purchases"] > 0, trends.rebought, 1)
    blend = blend * np.minimum(1, 3 * again) + again * (2 * found["past"] + 4 * found["now"] ** 0.5)
    check(blend=np.log(blend + 0.02))


def test_own(request_, found):
    blanks = {"steps_ago": 2e4, "days_since_touch": 1e4, "days_since_purchase": 1e4}
    for name in (
        *blanks,
        "now",
        "past",
        "views_now",
        "dwell",
        "views",
        "purchases",
        "left_in_cart",
    ):
        expected = own_column(request_, getattr(interests, name.upper()), blanks.get(name, 0))
        assert_allclose(found[name], expected, rtol=1e-6, err_msg=name)


def test_trends(request_, check):
    names = (
        "trend interest sales lasting_sales order_share conversion rebought days_known days_quiet"
    )
    for name in names.split():
        check(**{name: request_.models.trends.table[:, getattr(columns, name.upper())]})


def test_visit(request_, found, check):
    days, purchases = found["days_since_touch"], found["purchases"]
    check(
        session_items=(found["now"] > 0).sum(),
        own_items=len(request_.profile.touched),
        session_words=1,
        days_away=days.min(),
        habit=purchases / (purchases.max() + 1),
        days_behind=days - days.min(),
    )


def test_catalog(request_, check):
    catalog, has = request_.catalog, terms_of(request_.catalog)
    is_category, is_price = (
        catalog.term_attributes == catalog.attributes.row(name) for name in ("category", "price")
    )
    now, past = vector(request_, request_.profile.now), vector(request_, request_.profile.past)
    price = has[:, is_price] @ np.log1p(catalog.term_numbers[is_price])
    check(
        alike_now=has @ (now @ has * catalog.rarities) / (has @ catalog.rarities),
        alike_past=has @ (past @ has * catalog.rarities) / (has @ catalog.rarities),
        category_now=has @ (now @ has * is_category),
        category_past=has @ (past @ has * is_category),
        price=price,
        price_ratio=price - now @ price,
    )


def test_bpr(request_, check):
    bpr, profile = request_.models.bpr, request_.profile

    def cosines(taste):
        known = bpr.items @ taste / np.linalg.norm(bpr.items, axis=1) / np.linalg.norm(taste)
        return np.pad(known, (0, len(request_.catalog) - len(known)))

    session = profile.now[1] @ bpr.items[profile.now[0]]
    check(bpr=cosines(bpr.visitors[profile.visitors[0]]), bpr_now=cosines(session))
