"""The catalog as one process ranks it: a snapshot's index, and every change since."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from copy import copy
from heapq import merge
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.core.batched import batched
from intently.core.catalog.index import (
    END_OF_OFFER,
    CatalogIndex,
    LiveDescriptions,
    Stock,
    normal_term,
)
from intently.core.catalog.internal import is_compared
from intently.core.catalog.item import Fields, Product
from intently.core.catalog.non_products import is_withheld, non_product_ids
from intently.core.catalog.numbering import Numbering, TimedTerms
from intently.core.catalog.prices import PRICE_FIELDS, inherited, priced
from intently.core.kernels import NO_ROWS, Ints, Mask
from intently.core.ragged import MutableRaggedArray, NewLists, RaggedArray, extended, padded
from intently.core.shop import Shop
from intently.core.vocabulary import UNKNOWN, GrowingVocabulary, Vocabulary

_SORTED_AT_ONCE = 5000
_MOST_DESCRIBED = 5000


class Changes(NamedTuple):
    """What the stored catalog has gained since a live one's `stored_version`."""

    identity: str
    version: int
    is_listed: bool
    products: Iterable[Product]
    names: Sequence[tuple[str, str]]  # (variant id or alias, product), for those products


class LiveCatalog:
    """One state of the catalog, which never changes: `updated` and `at` give the next.

    Products keep their snapshot rows; those that came later get the rows after them.
    """

    def __init__(self, index: CatalogIndex, shop: Shop | None = None) -> None:
        """The index alone. It is fit to rank from once it has been `updated`."""
        self.index, self.shop = index, shop or Shop()
        self.identity = index.identity
        is_whole = index.descriptions is not None and index.withheld is not None
        self.stored_version = index.version if is_whole else 0
        # Rises whenever a row changes, by a write to the catalog or by the clock.
        self.version = 0
        self._time = 0  # the moment that its prices are for
        self.has_catalog = False
        self.ids = GrowingVocabulary(index.ids)
        # Few, and looked up by every request: a dictionary is quicker than the stored table.
        self.attributes = GrowingVocabulary(Vocabulary.of(()))
        for name in index.attributes.texts(range(len(index.attributes))):
            self.attributes.add(name)
        self.terms = GrowingVocabulary(index.terms)
        self.term_attributes, self.term_numbers = index.term_attributes, index.term_numbers
        self._timed = TimedTerms(index.terms)
        self.stock = index.stock
        self.created = (
            np.zeros(len(index.ids), np.int64) if index.created is None else index.created
        )
        self.item_terms = MutableRaggedArray(index.item_terms)
        self.offer_terms = MutableRaggedArray(index.offer_terms)
        # The `version` at which this process last saw each row change.
        self.row_versions = np.zeros(len(index.ids), np.int64)
        # Rises when a row gains or loses a term that is no number.
        self.text_version = 0
        # For each attribute, the rows for which `index.term_items` is out of date.
        self._changed_in: dict[int, Ints] = {}
        # For what others work out from it. A later state starts with a copy, to build on.
        self.cache: dict[type, Any] = {}
        # The product that a row counts for: itself, unless it has become a variant or an alias.
        self.product_rows = index.product_rows
        # The rows by popularity and then id, and each row's place in that order.
        self.order = np.arange(len(index.ids), dtype=np.int32)
        self.places = self.order.astype(np.float64)
        self.in_place = len(self.order)  # so many leading rows have their own number as their place
        self.newest = self._newest()
        # Rows that no list offers, though they may be in stock, and events on them count.
        self.withheld = (
            non_product_ids(index.ids, self.order.tolist())
            if index.withheld is None
            else index.withheld
        )
        self.recommendable = self._recommendable()
        # Like `recommendable`, for a list whose items the caller has chosen.
        self.anything = ~self.withheld
        self.aliases = GrowingVocabulary(index.aliases)
        self._alias_rows = index.alias_rows
        self._descriptions = LiveDescriptions(index.descriptions)
        self._described: dict[str, Fields] = {}  # lately, by name
        self._sold_out = (
            index.descriptions.sold_out if index.descriptions else np.ones(len(self.aliases), bool)
        )
        self._comparable: list[bool] = []  # for each attribute
        self._compared = np.empty(0, np.bool_)

    def __len__(self) -> int:
        return len(self.stock)

    @property
    def compared(self) -> Mask:
        """For each term, whether sharing it may make two items alike. Filters see every term."""
        if len(self._compared) != len(self.terms):
            compared = np.array(self._comparable, np.bool_)[self.term_attributes]
            compared[self._timed.terms] = False
            self._compared = compared
        return self._compared

    def compared_attribute(self, name: str) -> int:
        """The attribute's row; UNKNOWN if no item has it, or if models must ignore it."""
        row = self.attributes.row(name)
        return row if row != UNKNOWN and self._comparable[row] else UNKNOWN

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

    def terms_under(self, rows: Sequence[int], attribute: str) -> tuple[int, ...]:
        """The terms that stand now for these rows' values of the attribute."""
        wanted, timed = self.attributes.row(attribute), self._timed
        terms = (term for row in rows for term in self.item_terms.get(row).tolist())
        found = [term for term in terms if self.term_attributes.item(term) == wanted]
        if attribute in PRICE_FIELDS and len(timed.terms):
            meanings = (timed.meanings[timed.terms == term].tolist() or [term] for term in found)
            found = [term for (term,) in meanings if term != UNKNOWN]
        return tuple(sorted(set(found)))

    def changed_in(self, attribute: int) -> Ints:
        """The rows whose values of this attribute have changed since the snapshot."""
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

    def product(self, row: int) -> Product | None:
        """None for a row that only events tell of, and for UNKNOWN."""
        text = self._descriptions.text(row)
        return Product.from_json(self.ids[row], text) if text else None

    def describe(self, names: Sequence[str], time: int) -> list[Fields]:
        """The fields to show for each product, variant or alias, with the prices of this time.
        An unknown name has none. They may be shared, and must not be changed."""
        known = self._described
        if missing := [name for name in names if name not in known]:
            if len(known) > _MOST_DESCRIBED:
                known, missing = {}, list(names)
                self._described = known
            known.update(zip(missing, self._written(missing, as_products=True), strict=True))
        return [priced(known[name], time) for name in names]

    def prices(self, names: Sequence[str], time: int) -> list[float | None]:
        """What each item or alias costs at this time: its own price, or else its parent's."""
        return [priced(one, time).get("price") for one in self._written(names, as_products=False)]

    def sold_out(self, names: Sequence[str], rows: Ints) -> Mask:
        """For these names and their products' rows: which are variants or aliases whose own item
        is unavailable, or was deleted. `stock` knows only products."""
        aliases = self.aliases.rows(names)
        found: Mask = (aliases != UNKNOWN) & (rows != UNKNOWN)
        aliases = aliases[found]
        found[found] = self._sold_out[aliases] & (self._alias_rows[aliases] == rows[found])
        return found

    def updated(self, changes: Changes) -> "LiveCatalog":
        """The state after these changes. Other threads may go on reading this one."""
        new = copy(self)
        new.identity, new.stored_version = changes.identity, changes.version
        new.has_catalog, new.version = changes.is_listed, self.version + 1
        new.ids, new.attributes = self.ids.fork(), self.attributes.fork()
        new.terms, new.aliases = self.terms.fork(), self.aliases.fork()
        new.item_terms, new.offer_terms = copy(self.item_terms), copy(self.offer_terms)
        new._timed, new._changed_in = copy(self._timed), self._changed_in.copy()
        new._descriptions, new.cache = self._descriptions.fork(), self.cache.copy()
        new._described = {}
        new._take(changes)
        new.recommendable, new.anything = new._recommendable(), ~new.withheld
        if new.created is not self.created:
            new.newest = new._newest()
        added = range(len(self._comparable), len(new.attributes))
        new._comparable = self._comparable + [
            is_compared(new.attributes[row], self.shop.internal_fields) for row in added
        ]
        return new.at(self._time)

    def at(self, time: int) -> "LiveCatalog":
        """The state with the prices of this time, which may be earlier or later than the last."""
        if self._timed.valid_at(time):
            return self
        new = copy(self)
        new._time, new._timed = time, copy(self._timed)
        if len(repriced := new._timed.move_to(time)):
            new._reprice(repriced)
        return new

    def freeze(self) -> CatalogIndex:
        """The index for a new snapshot, whose `ids` must already hold every product."""
        item_terms = self.item_terms.freeze()
        return CatalogIndex(
            identity=self.identity,
            version=self.stored_version,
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
            descriptions=self._descriptions.freeze(len(self), self._sold_out),
            created=self.created,
            withheld=self.withheld,
        )

    def _written(self, names: Sequence[str], *, as_products: bool) -> list[Fields]:
        """Each item's fields over its parent's. With `as_products`, a product shows as listed."""
        rows = self.rows(names).tolist()
        written: list[Fields] = []
        products = {row: self.product(row) for row in set(rows)}
        members: dict[int, dict[str, Fields]] = {}
        for name, row in zip(names, rows, strict=True):
            if not (product := products[row]):
                written.append({})
            elif as_products and name == product.id:
                written.append(product.fields)
            else:
                items = members.get(row) or members.setdefault(row, product.members)
                own, parent = items.get(name), items.get(product.id, {})
                available = own and all(one.get("available", True) for one in (own, parent))
                written.append(inherited(parent, own) | {"available": available} if own else {})
        return written

    def _recommendable(self) -> NDArray[np.bool_]:
        wanted = Stock.AVAILABLE if self.has_catalog else Stock.UNLISTED
        return np.equal(self.stock, wanted.value) & ~self.withheld

    def _newest(self) -> Ints:
        """The rows whose age is known, newest first, and otherwise in `order`."""
        dated = self.order[self.created[self.order] > 0]
        return dated[np.argsort(-self.created[dated], kind="stable")]

    def _reprice(self, terms: Ints) -> None:
        """These timed terms have a new meaning."""
        timed, numbers = self._timed, self.term_numbers.copy()
        numbers[timed.terms] = np.where(timed.meanings == UNKNOWN, np.nan, numbers[timed.meanings])
        self.term_numbers, self.version = numbers, self.version + 1
        self.row_versions = np.where(self._has_any(terms), self.version, self.row_versions)

    def _has_any(self, terms: Ints) -> Mask:
        """Whether each row has one of the terms. Unlike `holders`, many terms take no longer."""
        wanted = np.zeros(len(self.terms), np.bool_)
        wanted[terms] = True
        starts, ends, values = self.item_terms.arrays
        places = np.flatnonzero(wanted[values])
        return np.searchsorted(places, ends) > np.searchsorted(places, starts)

    def _take(self, changes: Changes) -> None:
        # Turning long lists into numpy's arrays would keep the interpreter's lock from requests.
        rows, listed, created = array("i"), array("i"), array("q")
        stocks, withheld = array("B"), array("B")
        names = list(changes.names)
        named, available = {name for name, _ in names}, set[str]()
        item_terms, offer_terms = NewLists(), NewLists()
        numbering = Numbering(self.terms, self.attributes)
        numbered = numbering.terms_of
        gained_or_lost, their_rows = array("i"), array("i")

        for product in changes.products:
            rows.append(row := self.ids.add(product.id))
            self._descriptions.put(row, product.to_json())
            members = product.members
            if members.get(product.id, {}).get("group_id"):  # a variant has its group's id
                names.append((product.id, product.id))
                named.add(product.id)
            for name in named.intersection(members):
                if members[name].get("available", True):
                    available.add(name)
            offers, on_sale = product.offers, product.available_offers
            in_stock = Stock.AVAILABLE if product.is_listed else Stock.UNLISTED
            stocks.append(in_stock if on_sale else Stock.UNAVAILABLE)
            created.append(product.created)
            withheld.append(is_withheld(product))
            if product.is_listed:
                listed.append(row)
            terms = sorted(set().union(*map(numbered, offers)))
            if differing := set(terms) ^ set(self.item_terms.get(row).tolist()):
                item_terms.put(row, terms)
                gained_or_lost.extend(differing)
                their_rows.extend([row] * len(differing))
            apart = on_sale if len(offers) > 1 else []
            terms = [term for offer in apart for term in (END_OF_OFFER, *sorted(numbered(offer)))]
            if terms[1:] != self.offer_terms.get(row).tolist():
                offer_terms.put(row, terms[1:])
        if not rows:
            return
        self._make_room()
        self.stock, self.row_versions = self.stock.copy(), self.row_versions.copy()
        self.product_rows, self.withheld = self.product_rows.copy(), self.withheld.copy()
        self.stock[rows], self.withheld[rows] = stocks, withheld
        self.row_versions[rows] = self.version
        self.product_rows[listed] = listed
        if not np.array_equal(self.created[rows], created):
            self.created = self.created.copy()
            self.created[rows] = created
        self.item_terms.replace(item_terms, len(self))
        self.offer_terms.replace(offer_terms, len(self))
        self.term_attributes = extended(self.term_attributes, numbering.new_attributes)
        self.term_numbers = extended(self.term_numbers, numbering.new_numbers)
        self._timed.add(numbering.new_timed)
        if their_rows:
            self._note(np.asarray(their_rows), np.asarray(gained_or_lost))
        self._forget_names(rows)
        self._name(names, available)

    def _note(self, rows: Ints, terms: Ints) -> None:
        """Each row has gained or lost the term beside it."""
        self.text_version += bool(np.isnan(self.term_numbers[terms]).any())
        attributes = self.term_attributes[terms]
        for attribute in np.flatnonzero(np.bincount(attributes)).tolist():
            changed = np.zeros(len(self), np.bool_)
            changed[self.changed_in(attribute)] = changed[rows[attributes == attribute]] = True
            self._changed_in[attribute] = np.flatnonzero(changed).astype(np.int32)

    def _make_room(self) -> None:
        new, size = range(len(self), len(self.ids)), len(self.ids)
        if not new:
            return
        # Sorted in parts, since one long sort would keep the interpreter's lock too.
        name = self.ids.__getitem__
        parts = [sorted(some, key=name) for some in batched(new, _SORTED_AT_ONCE)]
        by_id = array("i", merge(*parts, key=name))
        places = array("q", (self.place_for(name(row)) for row in by_id))
        self.order = np.insert(self.order, np.asarray(places), np.asarray(by_id))
        self.places = np.empty(size)
        self.places[self.order] = np.arange(size)
        self.in_place = min(self.in_place, places[0])
        self.product_rows = np.append(self.product_rows, np.arange(new[0], size, dtype=np.int32))
        self.stock, self.created = padded(self.stock, size), padded(self.created, size)
        self.withheld = padded(self.withheld, size)
        self.row_versions = padded(self.row_versions, size)

    def _forget_names(self, products: Sequence[int]) -> None:
        """A changed product may have lost a name. `_name` gives back those that it still has."""
        changed = np.zeros(len(self), np.bool_)
        changed[products] = True
        self._alias_rows = np.where(changed[self._alias_rows], UNKNOWN, self._alias_rows)
        former = np.flatnonzero(changed[self.product_rows])
        self.product_rows[former] = former

    def _name(self, names: Sequence[tuple[str, str]], available: set[str]) -> None:
        if not names:
            return
        products = self.ids.rows([product for _, product in names])
        aliases = [self.aliases.add(name) for name, _ in names]
        self._alias_rows = padded(self._alias_rows, len(self.aliases))
        self._alias_rows[aliases] = products
        self._sold_out = padded(self._sold_out, len(self.aliases))
        self._sold_out[aliases] = [name not in available for name, _ in names]
        former = self.ids.rows([name for name, _ in names])
        self.product_rows[former[former != UNKNOWN]] = products[former != UNKNOWN]
