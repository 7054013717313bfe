"""The profile that strategies read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.events import Kind
from intently.core.fields import DAY
from intently.core.kernels import DoubleTable, Ints, LongTable, Mask, Weighted, scratch
from intently.core.profile import interests, live, sessions
from intently.core.profile.entries import VISITOR_BITS, session_hash
from intently.core.profile.phrases import Phrase, latest_phrases
from intently.core.snapshot.models import EVENT_COLUMNS, KEY, KIND, THING, TIME, Models
from intently.core.vocabulary import UNKNOWN

_FOREVER = 2**63 - 1
_NO_EVENTS = np.empty((0, EVENT_COLUMNS), np.int64)


class Profile:
    """The events of one person, who may have two ids: a customer's and a browser's.

    Items that neither the snapshot nor the catalog knows get the rows after the catalog's.
    """

    def __init__(
        self,
        models: Models,
        catalog: LiveCatalog,
        *,
        owners: Sequence[str],
        entries: Sequence[bytes],
        visitor_id: str | None,
        session_id: str | None,
        time: int,
        replayed: bool = False,
        erased: Sequence[int] = (),
    ) -> None:
        """`entries` are the store's, one for each owner. If `replayed`, `time` is in the past.

        `erased` has, for each owner, the time up to which their events are hidden, or 0.
        """
        self._catalog = catalog
        self._histories = histories = models.histories
        self._entries, self._words = entries, models.words
        self.time = time
        self.unknown_items: dict[str, int] = {}
        # The snapshot's rows for these owners; the customer comes before the browser.
        self.visitors: list[int] = []

        erased = erased or [0] * len(owners)
        tables = []
        for owner, hidden in zip(owners, erased, strict=True):
            if (row := histories.visitors.row(owner)) != UNKNOWN:
                table = histories.events[row]
                # An erasure hides the whole row, since its tallies and factors mix all its events.
                if not (hidden and (table[:1, TIME] <= hidden).any()):
                    self.visitors.append(row)
                    tables.append(table)
        for stored, hidden in zip(entries, erased, strict=False):
            if not stored:
                continue
            table, has_unknown = live.parse(stored, models)
            if models.refunded is not None:
                table = live.without(table, models.refunded)
            if hidden:
                table = table[table[:, TIME] > hidden]
            if replayed:
                table = live.as_of(table, time)
            tables.append(self._resolved(table, stored) if has_unknown else table)
        until = time if replayed else _FOREVER
        session = session_hash(visitor_id or "", session_id), 0 if visitor_id else VISITOR_BITS
        events = tables[0] if len(tables) == 1 else np.concatenate(tables or [_NO_EVENTS])
        self.events, self.ages = sessions.in_order(
            events, catalog.product_rows, until, session, time
        )

    def rows(self, names: Sequence[str]) -> Ints:
        """The product that each name stands for, unknown items included, or UNKNOWN."""
        rows = self._catalog.rows(names)
        if self.unknown_items:
            for index in np.flatnonzero(rows == UNKNOWN).tolist():
                rows[index] = self.unknown_items.get(names[index], UNKNOWN)
        return rows

    def ids(self, rows: Sequence[int]) -> list[str]:
        if max(rows, default=0) < len(stored := self._catalog.ids.stored):
            return stored.texts(rows)
        ids, size, unknown_items = self._catalog.ids, len(self._catalog), list(self.unknown_items)
        return [ids[row] if row < size else unknown_items[row - size] for row in rows]

    @property
    def session_start(self) -> int:
        """The time of this session's first event; before that, of the day's start."""
        times = self.events[self.ages == sessions.CURRENT, TIME]
        return int(times[0]) if len(times) else self.time - self.time % DAY

    def context(self, previous: int) -> Ints:
        """Jannach et al.'s context: the views of this session and of so many previous ones."""
        return sessions.viewed_within(self.events, self.ages, previous)

    def taken(self, *, with_bought: bool) -> Ints:
        offers = self._catalog.offer_terms
        return sessions.taken(self.events, self.ages, with_bought, offers.starts, offers.ends)

    def things(self, *kinds: Kind) -> Ints:
        """The items of the latest events of these kinds, oldest first."""
        wanted: Mask = (self.events[:, KIND, None] == np.array(kinds)).any(axis=1)
        return self.events[wanted, THING].astype(np.int32)

    @cached_property
    def tallies(self) -> LongTable:
        """What the training data has of this person, item by item."""
        tallies = self._histories.tallies.joined(self.visitors)
        return interests.by_product(tallies, self._catalog.product_rows)

    @cached_property
    def own(self) -> tuple[Ints, DoubleTable]:
        """Every item that this person has done anything with; see `interests.own_items`."""
        zeros = scratch(len(self._catalog) + len(self.unknown_items))
        return interests.own_items(self.events, self.ages, self.tallies, self.time, zeros)

    @property
    def touched(self) -> Ints:
        return self.own[0]

    @cached_property
    def _attention(self) -> tuple[Weighted, Weighted, Weighted, Weighted]:
        return interests.attention(self.own, self.events, self.ages)

    # Each of the next four gives things, strongest first, and weights that sum to 1.

    @property
    def now(self) -> Weighted:
        """The items of this session."""
        return self._attention[0]

    @property
    def past(self) -> Weighted:
        """The items of earlier sessions."""
        return self._attention[1]

    @property
    def interests(self) -> Weighted:
        """The items of this session and, with less weight, of earlier ones."""
        return self._attention[2]

    @property
    def words(self) -> Weighted:
        """The menu entries and search words of this session."""
        return self._attention[3]

    @property
    def latest_item(self) -> Ints:
        """That of the latest event on an item, or none."""
        return interests.latest_item(self.events)

    @cached_property
    def phrases(self) -> list[Phrase]:
        """What the visitor has looked for in this session, the latest first."""
        rows, weights = latest_phrases(self.events, self.ages)
        if not len(rows):
            return []
        return list(map(self._phrase, self.events[rows].tolist(), weights.tolist()))

    def _phrase(self, event: list[int], weight: float) -> Phrase:
        text = live.text_of(self._entries, event[KEY])
        if text is None:  # only the snapshot has the event, where a search is word by word
            words = self.events[self.events[:, KEY] == event[KEY], THING]
            text = " ".join(self._words.texts(words.tolist()))
        return Phrase(event[KIND] != Kind.NAVIGATE, weight, text)

    def _resolved(self, events: LongTable, entries: bytes) -> LongTable:
        """Give rows to the items that the snapshot has no product for."""
        unknown = np.flatnonzero((events[:, THING] < 0) & (events[:, KIND] <= Kind.PURCHASE.value))
        if len(unknown):
            names = [live.unknown_id(entries, thing) for thing in events[unknown, THING].tolist()]
            unknown_items, first = self.unknown_items, len(self._catalog)
            events[unknown, THING] = [
                unknown_items.setdefault(name, first + len(unknown_items))
                if row == UNKNOWN
                else row
                for name, row in zip(names, self._catalog.rows(names).tolist(), strict=True)
            ]
        return events
