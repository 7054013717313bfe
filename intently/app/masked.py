"""The models that lists are made from: a snapshot's, less the people who have been erased."""

import asyncio
import time

import numpy as np

from intently.core.erasures import Erasures, Pseudonyms
from intently.core.kernels import NO_ROWS, Ints, Longs
from intently.core.snapshot.masking import without
from intently.core.snapshot.models import TIME, Models

_HASHED_AT_ONCE = 500
_PREFIX = np.dtype("<i8")


class Masked:
    def __init__(self, whole: Models) -> None:
        self.models = self._whole = whole
        self._visitors, self._version = NO_ROWS, 0
        self._prefixes: tuple[Pseudonyms, Longs] | None = None
        self._turn = asyncio.Lock()

    async def catch_up(self, hidden: Erasures) -> None:
        """Returns once `models` lacks these people. The work is done once, in a thread."""
        if hidden.until and self._version < hidden.version:
            async with self._turn:
                if self._version < hidden.version:
                    self._take(hidden, *await asyncio.to_thread(self._without, hidden))

    def prepare(self, hidden: Erasures) -> None:
        """Before the snapshot serves, so that no request waits for its visitors to be hashed."""
        self._take(hidden, *self._without(hidden))

    def _take(self, hidden: Erasures, visitors: Ints, models: Models) -> None:
        self._version, self._visitors, self.models = hidden.version, visitors, models

    def _without(self, hidden: Erasures) -> tuple[Ints, Models]:
        visitors = self._find(hidden)
        if np.array_equal(visitors, self._visitors):
            return visitors, self.models
        models = without(self._whole, visitors)
        _ = models.trends.trend, models.bpr and models.bpr.ceilings  # or a request would wait
        return visitors, models

    def _find(self, hidden: Erasures) -> Ints:
        """The snapshot's visitors who have an event that is hidden."""
        histories, pseudonyms = self._whole.histories, hidden.pseudonyms
        if not self._prefixes or self._prefixes[0] is not pseudonyms:
            self._prefixes = pseudonyms, self._hash_visitors(pseudonyms)
        erased = np.frombuffer(b"".join(one[: _PREFIX.itemsize] for one in hidden.until), _PREFIX)
        rows = np.flatnonzero(np.isin(self._prefixes[1], erased)).astype(np.int32)
        until = [hidden.erased_at(one) for one in histories.visitors.texts(rows.tolist())]
        found: Ints = rows[histories.events[histories.event_offsets[rows], TIME] <= until]
        return found

    def _hash_visitors(self, pseudonyms: Pseudonyms) -> Longs:
        """The first bytes of each visitor's pseudonym, since an erasure names nobody by id."""
        visitors, prefixes = self._whole.histories.visitors, bytearray()
        for start in range(0, len(visitors), _HASHED_AT_ONCE):
            for one in visitors.texts(range(start, min(start + _HASHED_AT_ONCE, len(visitors)))):
                prefixes += pseudonyms(one)[: _PREFIX.itemsize]
            time.sleep(0)  # hands the interpreter's lock to the requests
        return np.frombuffer(prefixes, _PREFIX)
