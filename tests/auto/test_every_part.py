"""What every registered source and feature group promises."""

from dataclasses import replace

import numpy as np
import pytest

from intently.core.auto.features import GROUPS, source_scores
from intently.core.auto.layout import current_layout
from intently.core.auto.parts import Batch
from intently.core.auto.sources import SOURCES
from intently.core.kernels import scratch
from intently.core.row_sets import places_in
from intently.core.strategies.reasons import SENTENCES
from tests.auto.visits import request_of
from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

LAYOUT = current_layout()
VISITS = {
    "empty query": (None, []),
    "unknown visitor": ("unknown", []),
    "unknown item": ("lost", [event("lost", "view", "nowhere"), event("lost", "search", "what")]),
    "item newer than the snapshot": ("early", [event("early", "view", "new")]),
    "known visitor": ("customer-5", [event("customer-5", "view", "hat-1")]),
}

every_source = pytest.mark.parametrize("source", SOURCES, ids=lambda one: one.scores[0].name)
every_group = pytest.mark.parametrize(
    "group",
    [source_scores.group(LAYOUT.sources.scores), *GROUPS],
    ids=lambda one: one.features[0].name,
)


@pytest.fixture(scope="module", params=["log and catalog", "log", "catalog"])
def shop(request):
    events, items = {"log": (EVENTS, []), "catalog": ([], ITEMS)}.get(
        request.param, (EVENTS, ITEMS)
    )
    shop = Shop(events, items)
    if items:
        shop.put({"item_id": "new", "title": "Hat 9", "category": "hat", "colour": "teal"})
        shop.ids()  # a request takes in the change
    return shop


@pytest.fixture
def requests(shop):
    return {name: request_of(shop, *visit) for name, visit in VISITS.items()}


def every_row(request):
    return np.arange(len(request.catalog) + len(request.profile.unknown_items), dtype=np.int32)


def filled(group, request, rows):
    candidates = LAYOUT.sources.gather(request)
    out = np.zeros((len(group.features), len(rows)), np.float32)
    group.fill(Batch(request, candidates, rows, places_in(rows, candidates.rows)), out)
    return out


@every_source
def test_a_source_gives_rows_of_the_catalog_with_the_scores_it_declares(source, requests):
    for name, request in requests.items():
        rows, scores = source.suggest(request)
        assert (rows.dtype, scores.dtype) == (np.int32, np.float64), name
        assert scores.shape == (len(source.scores) * len(rows),), name
        assert np.isin(rows, every_row(request)).all(), name
        assert (np.isfinite(scores) & (scores >= 0)).all(), name
        assert not scratch(0).any(), name


@every_source
def test_a_source_gives_an_unknown_visitor_what_it_gives_nobody(source, requests):
    unknown, nobody = (source.suggest(requests[one]) for one in ("unknown visitor", "empty query"))
    np.testing.assert_equal(unknown, nobody)


@every_source
def test_a_source_ignores_what_is_eligible(source, requests):
    request = requests["known visitor"]
    narrow = replace(request, eligible=request.eligible.without(every_row(request)[1:]), n=1)
    narrow = replace(narrow, results={})
    np.testing.assert_equal(source.suggest(narrow), source.suggest(request))


@every_group
def test_a_group_gives_each_item_finite_values_whatever_else_is_scored(group, requests):
    for name, request in requests.items():
        rows = every_row(request)
        table = filled(group, request, rows)
        assert np.isfinite(table).all(), name
        assert np.array_equal(filled(group, request, rows[::-2].copy()), table[:, ::-2]), name
        assert filled(group, request, rows[:0]).size == 0
        assert not scratch(0).any(), name


@every_group
def test_a_group_gives_an_unknown_visitor_what_it_gives_nobody(group, requests):
    unknown, nobody = requests["unknown visitor"], requests["empty query"]
    rows = every_row(nobody)
    assert np.array_equal(filled(group, unknown, rows), filled(group, nobody, rows))


@pytest.mark.parametrize("signal", LAYOUT.signals, ids=lambda one: one.name)
def test_a_signal_gives_a_known_reason_or_none(signal, requests):
    for request in requests.values():
        reasons = [signal.reason(request, row) for row in every_row(request).tolist()]
        assert {reason.code for reason in reasons if reason} <= set(SENTENCES)
