"""The catalog as one training sees it: read and indexed once, for today and for every cut."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from intently.core.catalog.index import CatalogIndex
from intently.core.catalog.non_products import non_product_ids
from intently.core.kernels import Ints
from intently.core.ragged import RaggedArray
from intently.core.vocabulary import UNKNOWN, Vocabulary
from intently.offline.archive.sessions import product_names
from intently.storage.catalog import live_catalog
from intently.storage.database.catalog import CatalogDatabase


@dataclass(frozen=True)
class IndexedProducts:
    ids: pl.Series
    names: pl.DataFrame  # see `product_names`
    index: CatalogIndex  # in the order of `ids`

    @classmethod
    def read(cls, catalog: CatalogDatabase) -> "IndexedProducts":
        with catalog.reading():
            ids = catalog.product_ids()
            index = live_catalog(catalog, CatalogIndex.unlisted(Vocabulary.of(ids), 0)).freeze()
            return cls(pl.Series("item_id", ids, pl.String), product_names(catalog), index)

    def index_of(self, items: list[str], popular: int) -> CatalogIndex:
        """The index with its rows in the order of `items`, which hold every product."""
        index, ids = self.index, Vocabulary.of(items)
        old = index.ids.rows(items)
        new = np.empty(len(index.ids), np.int32)
        new[old[old != UNKNOWN]] = np.flatnonzero(old != UNKNOWN)
        product_rows, stock = np.arange(len(ids), dtype=np.int32), np.zeros(len(ids), np.uint8)
        product_rows[new], stock[new] = new[index.product_rows], index.stock
        created, withheld = np.zeros(len(ids), np.int64), np.zeros(len(ids), np.bool_)
        assert index.created is not None and index.withheld is not None  # it has just been frozen
        created[new], withheld[new] = index.created, index.withheld
        only_logged = np.flatnonzero(old == UNKNOWN)
        withheld[only_logged] = non_product_ids(ids, only_logged.tolist())
        item_terms, descriptions = _taken(index.item_terms, old), index.descriptions
        return replace(
            index,
            popular=popular,
            ids=ids,
            product_rows=product_rows,
            stock=stock,
            created=created,
            withheld=withheld,
            alias_rows=new[index.alias_rows],
            item_terms=item_terms,
            offer_terms=_taken(index.offer_terms, old),
            term_items=RaggedArray.group(item_terms.values, item_terms.owners(), len(index.terms)),
            descriptions=descriptions and replace(descriptions, of_row=old),
        )


def _taken(lists: RaggedArray, rows: Ints) -> RaggedArray:
    """These lists, in this order; for UNKNOWN, an empty one."""
    sizes = np.where(rows == UNKNOWN, 0, lists.offsets[rows + 1] - lists.offsets[rows])
    return RaggedArray.of_spans(lists.values, lists.offsets[rows], sizes)
