"""The catalog as one process ranks it: a snapshot's index, and every change since."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from intently.core.catalog.index import END_OF_OFFER, CatalogIndex, Stock, normal_term
from intently.core.catalog.internal import ComparedAttributes
from intently.core.catalog.item import Product
from intently.core.catalog.numbering import Numbering
from intently.core.catalog.prices import SALE_FIELDS
from intently.core.catalog.timed_terms import TimedTerms
from intently.core.kernels import NO_ROWS, Floats, Ints, Mask
from intently.core.ragged import MutableRaggedArray, RaggedArray, extended
from intently.core.shop import DEFAULT_INTERNAL_FIELDS
from intently.core.vocabulary import UNKNOWN, GrowingVocabulary, Vocabulary
from intently.storage.database.catalog import CatalogDatabase


class LiveCatalog:
    """Products keep their snapshot rows; those that came later get the rows after them."""

    def __init__(
        self,
        index: CatalogIndex,
        database: CatalogDatabase,
        internal_fields: Sequence[str] = DEFAULT_INTERNAL_FIELDS,
    ) -> None:
        if index.identity != database.identity or index.version > database.version:
            # The snapshot was trained beside another catalog, and this one is the truth.
            index = CatalogIndex.unlisted(index.ids, index.popular)
        self.index = index
        self.database = database
        self._catalog_version = index.version
        # Rises whenever a row changes, by a write to the catalog or by the clock.
        self.version = 0
        self.time = 0  # whose prices it holds; see `catch_up`
        self.has_catalog = database.is_listed
        self.ids = GrowingVocabulary(index.ids)
        # Few, and looked up by every request: a dictionary is quicker than the stored table.
        self.attributes = GrowingVocabulary(Vocabulary.of(()))
        for name in index.attributes.texts(range(len(index.attributes))):
            self.attributes.add(name)
        self.terms = GrowingVocabulary(index.terms)
        self.term_attributes = index.term_attributes
        self._timed = TimedTerms(index.terms)
        # The clock changes the numbers of timed terms, and a snapshot's array is read-only.
        self.term_numbers = (
            index.term_numbers.copy() if len(self._timed.terms) else index.term_numbers
        )
        self.stock = index.stock.copy()
        self.item_terms = MutableRaggedArray(index.item_terms)
        self.offer_terms = MutableRaggedArray(index.offer_terms)
        # The `version` at which this process last saw each row change.
        self.row_versions = np.zeros(len(index.ids), np.int64)
        # Rows whose terms changed, so that `index.term_items` is out of date for them.
        self.changed = NO_ROWS
        self._changed_in: dict[int, Ints] = {}
        # The product that a row counts for: itself, unless it has become a variant or an alias.
        self.product_rows = index.product_rows.copy()
        # The rows by popularity and then id, and each row's place in that order.
        self.order = np.arange(len(index.ids), dtype=np.int32)
        self.places = self.order.astype(np.float64)
        self.recommendable = self._recommendable()
        self.aliases = GrowingVocabulary(index.aliases)
        self._alias_rows = index.alias_rows.copy()
        self._anything = np.ones(0, np.bool_)
        self._rarities = (-1, -1), np.empty(0, np.float32)
        self._comparable = ComparedAttributes(self.attributes, internal_fields)
        self._compared = np.empty(0, np.bool_)
        self.catch_up()
        self._index_untimed_sales()

    def __len__(self) -> int:
        return len(self.stock)

    @property
    def anything(self) -> NDArray[np.bool_]:
        """Like `recommendable`, for a list whose items the caller has chosen."""
        if len(self._anything) != len(self):
            self._anything = np.ones(len(self), np.bool_)
        return self._anything

    def ignore(self, internal_fields: Sequence[str]) -> None:
        """From now on, these are the attributes that make no items alike."""
        if internal_fields != self._comparable.internal_fields:
            self._comparable = ComparedAttributes(self.attributes, internal_fields)
            self._compared, self._rarities = np.empty(0, np.bool_), ((-1, -1), self._rarities[1])

    @property
    def compared(self) -> Mask:
        """For each term, whether sharing it may make two items alike. Filters see every term."""
        if len(self._compared) != len(self.terms):
            self._compared = np.array(self._comparable.flags, np.bool_)[self.term_attributes]
            self._compared[self._timed.terms] = False
        return self._compared

    def compared_attribute(self, name: str) -> int:
        """The attribute's row; UNKNOWN if no item has it, or if models must ignore it."""
        row = self.attributes.row(name)
        return row if row != UNKNOWN and self._comparable.flags[row] else UNKNOWN

    @property
    def rarities(self) -> Floats:
        """For each term, more the fewer items had it in the snapshot; 0 if only one had, or if it
        is not `compared`."""
        if self._rarities[0] != (size := (len(self), len(self.terms))):
            holders = np.full(len(self.terms), 2)
            holders[: len(self.index.term_items)] = np.diff(self.index.term_items.offsets)
            rarities = np.log((1 + len(self) / holders.clip(1)).astype(np.float32)) * (holders > 1)
            self._rarities = size, rarities * self.compared
        return self._rarities[1]

    def rows(self, names: Sequence[str]) -> Ints:
        """The product that each id, variant id or alias stands for, or UNKNOWN."""
        if len(names) == 1 and (row := self.ids.row(names[0])) != UNKNOWN:  # a product's page
            return self.product_rows[row : row + 1].copy()
        rows = self.ids.rows(names)
        known = rows != UNKNOWN
        rows[known] = self.product_rows[rows[known]]
        if len(self.aliases) and not known.all():
            others = np.flatnonzero(~known)
            aliases = self.aliases.rows([names[index] for index in others.tolist()])
            found = aliases != UNKNOWN
            rows[others[found]] = self._alias_rows[aliases[found]]
        return rows

    def terms_meeting(self, texts: Sequence[str]) -> list[int]:
        """The terms that a filter's values stand for now, however their accents are written."""
        # Older catalogs hold text as it was sent, so that spelling is sought too.
        found = self.terms.rows(list({*texts, *map(normal_term, texts)}))
        found, timed = found[found != UNKNOWN], self._timed
        priced = timed.terms[np.isin(timed.meanings, found)] if len(timed.terms) else NO_ROWS
        return [*found.tolist(), *priced.tolist()]

    def changed_in(self, attribute: int) -> Ints:
        """Those of `changed` whose values of this attribute did. Most changes are to prices."""
        return self._changed_in.get(attribute, NO_ROWS)

    def holders(self, terms: Sequence[int]) -> Ints:
        """The rows that have one of these terms; a row may come more than once."""
        index, wanted = self.index.term_items, set(terms)
        rows = np.concatenate([NO_ROWS, *(index[term] for term in terms if term < len(index))])
        attributes = set(self.term_attributes[list(terms)].tolist())
        changed = np.concatenate([NO_ROWS, *map(self.changed_in, attributes)])
        if not len(changed):
            return rows
        fresh = [row for row in changed if not wanted.isdisjoint(self.item_terms.get(row).tolist())]
        return extended(rows[~np.isin(rows, changed)], fresh)

    def place_for(self, item_id: str) -> int:
        """Where a product of popularity 0 with this id would stand in `order`."""
        return bisect_left(self.order, item_id, self.index.popular, key=self.ids.__getitem__)

    def catch_up(self, time: int | None = None) -> None:
        """Take in what was written to the catalog, by any process, since the last call. Given a
        time, earlier or later than the last, take the prices of that time."""
        if self.database.version != self._catalog_version:
            with self.database.reading():
                self._forget_names(self._put(self.database.changed_products(self._catalog_version)))
                self._name(self.database.changed_names(self._catalog_version))
                self._catalog_version = self.database.version
                self.has_catalog = self.database.is_listed
            self.recommendable = self._recommendable()
        self.time = self.time if time is None else time
        if len(repriced := self._timed.move_to(self.time)):
            self._reprice(repriced)

    def freeze(self) -> CatalogIndex:
        """The index for a new snapshot, whose `ids` must already hold every product."""
        item_terms = self.item_terms.freeze()
        return CatalogIndex(
            identity=self.database.identity,
            version=self._catalog_version,
            popular=self.index.popular,
            ids=self.ids.stored,
            product_rows=self.product_rows,
            stock=self.stock,
            aliases=self.aliases.freeze(),
            alias_rows=self._alias_rows,
            attributes=self.attributes.freeze(),
            terms=self.terms.freeze(),
            term_attributes=self.term_attributes,
            term_numbers=self.term_numbers,
            item_terms=item_terms,
            offer_terms=self.offer_terms.freeze(),
            term_items=RaggedArray.group(item_terms.values, item_terms.owners(), len(self.terms)),
        )

    def _recommendable(self) -> NDArray[np.bool_]:
        wanted = Stock.AVAILABLE if self.has_catalog else Stock.UNLISTED
        return np.equal(self.stock, wanted.value)

    def _reprice(self, terms: Ints) -> None:
        """These timed terms have a new meaning."""
        timed, numbers = self._timed, self.term_numbers
        numbers[timed.terms] = np.where(timed.meanings == UNKNOWN, np.nan, numbers[timed.meanings])
        self.version += 1
        self.row_versions[self._holds_any(terms)] = self.version

    def _holds_any(self, terms: Ints) -> Mask:
        """For each row. Unlike `holders`, it takes no longer for many terms than for one."""
        wanted = np.zeros(len(self.terms), np.bool_)
        wanted[terms] = True
        starts, ends, values = self.item_terms.arrays
        places = np.flatnonzero(wanted[values])
        return np.searchsorted(places, ends) > np.searchsorted(places, starts)

    def _index_untimed_sales(self) -> None:
        """Older snapshots hold a sale as ordinary attributes, beside the written price."""
        attributes = self.attributes.rows(SALE_FIELDS)
        if (attributes == UNKNOWN).all():
            return
        terms = np.flatnonzero(np.isin(self.term_attributes, attributes))
        rows = np.flatnonzero(self._holds_any(np.setdiff1d(terms, self._timed.terms)))
        if len(rows):
            self._put(self.database.products(self.ids[row] for row in rows.tolist()).values())
            self.recommendable = self._recommendable()
            self.catch_up()

    def _put(self, products: Iterable[Product]) -> list[int]:
        """Returns their rows."""
        rows, stocks, listed = [], [], []
        item_terms, offer_terms = {}, {}
        numbering = Numbering(self.terms, self.attributes)
        numbered = numbering.terms_of
        gained_or_lost, their_rows = array("i"), array("i")

        for product in products:
            rows.append(row := self.ids.add(product.id))
            offers, on_sale = product.offers, product.available_offers
            in_stock = Stock.AVAILABLE if product.is_listed else Stock.UNLISTED
            stocks.append(in_stock if on_sale else Stock.UNAVAILABLE)
            if product.is_listed:
                listed.append(row)
            terms = sorted(set().union(*map(numbered, offers)))
            if differing := set(terms) ^ set(self.item_terms.get(row).tolist()):
                item_terms[row] = terms
                gained_or_lost.extend(differing)
                their_rows.extend([row] * len(differing))
            apart = on_sale if len(offers) > 1 else []
            terms = [term for offer in apart for term in (END_OF_OFFER, *sorted(numbered(offer)))][
                1:
            ]
            if terms != self.offer_terms.get(row).tolist():
                offer_terms[row] = terms
        self._make_room()
        self.stock[rows] = stocks
        self.version += 1
        self.row_versions[rows] = self.version
        self.product_rows[listed] = listed
        self.item_terms.replace(item_terms, len(self))
        self.offer_terms.replace(offer_terms, len(self))
        self.term_attributes = extended(self.term_attributes, numbering.new_attributes)
        self.term_numbers = extended(self.term_numbers, numbering.new_numbers)
        self._timed.add(numbering.new_timed)
        if item_terms:
            self._note(np.array(their_rows), np.array(gained_or_lost))
        return rows

    def _note(self, rows: Ints, terms: Ints) -> None:
        """Each row has gained or lost the term beside it."""
        self.changed = np.union1d(self.changed, rows)
        attributes = self.term_attributes[terms]
        for attribute in np.unique(attributes).tolist():
            own = rows[attributes == attribute]
            self._changed_in[attribute] = np.union1d(self.changed_in(attribute), own)

    def _make_room(self) -> None:
        new = range(len(self), len(self.ids))
        if not new:
            return
        by_id = sorted(new, key=self.ids.__getitem__)
        self.order = np.insert(self.order, [self.place_for(self.ids[row]) for row in by_id], by_id)
        self.places = np.empty(len(self.order))
        self.places[self.order] = np.arange(len(self.order))
        self.product_rows = extended(self.product_rows, new)
        blank = [0] * len(new)
        self.stock = extended(self.stock, blank)
        self.row_versions = extended(self.row_versions, blank)

    def _forget_names(self, products: list[int]) -> None:
        """A changed product may have lost a name. `_name` gives back those that it still has."""
        changed = np.zeros(len(self), np.bool_)
        changed[products] = True
        self._alias_rows[changed[self._alias_rows]] = UNKNOWN
        former = np.flatnonzero(changed[self.product_rows])
        self.product_rows[former] = former

    def _name(self, names: Sequence[tuple[str, str]]) -> None:
        if not names:
            return
        products = self.ids.rows([product for _, product in names])
        aliases = [self.aliases.add(name) for name, _ in names]
        blank = [0] * (len(self.aliases) - len(self._alias_rows))
        self._alias_rows = extended(self._alias_rows, blank)
        self._alias_rows[aliases] = products
        former = self.ids.rows([name for name, _ in names])
        self.product_rows[former[former != UNKNOWN]] = products[former != UNKNOWN]
