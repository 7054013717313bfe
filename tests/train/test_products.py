import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from intently.core.catalog.index import CatalogIndex
from intently.core.catalog.item import Item
from intently.core.vocabulary import Vocabulary
from intently.offline.train.best import best_columns
from intently.offline.train.products import IndexedProducts
from intently.storage.catalog import live_catalog
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.snapshot_format import parts_of

pytestmark = pytest.mark.quick


@given(st.permutations(["tee", "mug", "old", "hat", "only-logged", "logged-too"]))
def test_a_reordered_index_equals_one_built_in_that_order(items):
    catalog = CatalogDatabase()
    catalog.put([Item(item_id="old", brand="Acme")])
    catalog.put(
        [
            Item(item_id="tee-m", group_id="tee", size="M", aliases=["SKU1"]),
            Item(item_id="old", group_id="tee", size="L"),
            Item(item_id="mug", title="Blue mug", brand="Acme", price=4),
            Item(item_id="hat", title="Blue hat", available=False),
        ]
    )
    built = live_catalog(catalog, CatalogIndex.unlisted(Vocabulary.of(items), 3)).freeze()
    # Freezing it again lays its descriptions out in the new order.
    reordered = live_catalog(catalog, IndexedProducts.read(catalog).index_of(items, 3)).freeze()
    for (place, expected), (_, found) in zip(parts_of(built), parts_of(reordered), strict=True):
        np.testing.assert_array_equal(found, expected, place, strict=True)


@given(arrays(np.float32, (3, 12), elements=st.integers(-3, 3)), st.integers(0, 12))
def test_the_best_columns_are_those_of_a_stable_sort(table, k):
    assert np.array_equal(best_columns(table, k), np.argsort(-table, kind="stable")[:, :k])
