"""The text index against a dense TF-IDF matrix, as trained and after changes to the catalog."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from intently.core.catalog.item import Item
from intently.core.catalog.text.index import text_index
from intently.core.kernels import scratch
from intently.offline.train.products import IndexedProducts
from intently.storage.catalog import caught_up, live_catalog
from intently.storage.database.catalog import CatalogDatabase
from tests.support.tfidf import Tfidf

pytestmark = pytest.mark.quick

ITEMS = {
    "kaffee": {"title": "Kaffeetasse", "category": "Küche > Geschirr", "brand": "Acme"},
    "tee": {"title": "Teetasse", "category": "Küche > Geschirr", "price": 5},
    "regen": {"title": "Regenjacke Damen", "description": "Wasserdicht, mit Kapuze."},
    "winter": {"title": "Winterjacke Herren", "material": "Wolle", "weight": 900},
    "parfum": {"title": "Parfum Damen", "supplier": "Teetasse GmbH", "weight": 900},
    "seife": {"title": "Seife Damen", "brand": "Acme"},
    "cable": {"title": "Cable XK42 banana", "tags": ["audio", "cable"]},
    "magu": {"title": "白いマグカップ"},
    "bare": {},
}


def put(stored, **items):
    stored.put(Item(item_id=name, **fields) for name, fields in items.items())


CHANGES = {
    "none": lambda stored: None,
    "added": lambda stored: put(stored, pot={"title": "Teekanne", "colour": "blau"}),
    "renamed": lambda stored: put(stored, tee={"title": "Fleecejacke Damen"}),
    "repriced": lambda stored: put(stored, tee=ITEMS["tee"] | {"price": 7}),
    "deleted": lambda stored: stored.delete("seife"),
}


def in_memory(stored):
    return live_catalog(stored, IndexedProducts.read(stored).index)


@pytest.fixture(scope="module", params=CHANGES)
def changed(request):
    """The stored catalog, and the one in memory, whose index was in use before the change."""
    put(stored := CatalogDatabase(), **ITEMS)
    cosines(catalog := in_memory(stored), list(ITEMS))
    CHANGES[request.param](stored)
    return stored, caught_up(stored, catalog)


def cosines(catalog, ids):
    index, rows = text_index(catalog), catalog.rows(ids)
    return np.array([index.cosines(index.of_item(row), rows) for row in rows])


def test_cosines_of_items_of_sums_and_of_texts(changed):
    catalog = changed[1]
    index, dense, rows = text_index(catalog), Tfidf(catalog), np.arange(len(catalog), dtype="i4")
    expected = dense.items @ dense.items.T
    assert_allclose(cosines(catalog, [catalog.ids[row] for row in rows]), expected, atol=1e-5)
    summed = index.of_items((rows[[0, 4, 7]], weights := np.array([0.5, 0.3, 0.2])))
    assert_allclose(index.cosines(summed, rows), weights @ expected[[0, 4, 7]], atol=1e-5)
    for text in ("tasse", "Jacke für Damen", "xk42", "マグ"):
        expected = dense.items @ dense.of_text(text)
        assert expected.any()
        assert_allclose(index.cosines(index.of_text(text), rows), expected, atol=1e-5)
    assert not scratch(0).any()


def test_the_nearest_are_all_allowed_items_that_share_an_n_gram(changed):
    catalog = changed[1]
    index, dense = text_index(catalog), Tfidf(catalog)
    allowed = catalog.recommendable & (np.arange(len(catalog)) != catalog.ids.row("parfum"))
    for row, expected in enumerate(dense.items @ dense.items.T * allowed):
        rows, found = index.nearest(index.of_item(row), allowed, len(catalog))
        assert len(set(rows.tolist())) == len(rows)
        assert_allclose(np.bincount(rows, found, len(catalog)), expected, atol=1e-5)


def test_a_changed_catalog_has_the_cosines_of_one_read_afresh(changed):
    stored, catalog = changed
    ids = sorted(stored.on_sale())
    assert_allclose(cosines(catalog, ids), cosines(in_memory(stored), ids), atol=1e-5)


def test_a_compounds_head_counts_for_more_than_a_common_word_a_number_or_a_supplier():
    put(stored := CatalogDatabase(), **ITEMS)
    catalog = in_memory(stored)
    assert cosines(catalog, ["kaffee", "tee"])[0, 1] > 0.3
    assert cosines(catalog, ["parfum", "tee", "winter"])[0, 1:].tolist() == [0, 0]
