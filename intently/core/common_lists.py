"""Lists that depend on the page and not on the visitor, which are made once and then remembered.

A visitor's cart, purchases and `exclude` change such a list only if they hold an item that was read
for it. Only those items go into its key, so most visitors share one list.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from intently.core.applying.in_force import InForce
from intently.core.catalog.filters import Filters, filter_key
from intently.core.kernels import NO_ROWS, Ints
from intently.core.plan import Plan
from intently.core.snapshot.models import Models
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.scores import RequestContext

if TYPE_CHECKING:
    from intently.core.answer import Answer

_OF_THE_PAGE, _OF_THE_SHOP = ("similar", "bought_together", "cart"), ("trending", "new_arrivals")
_KEPT_BYTES = 32_000_000
_BYTES_A_LIST, _BYTES_AN_ITEM = 800, 300
_ROUNDS = 2


class Key(NamedTuple):
    """All that decides a list, but for the rows that a request blocks."""

    base: str
    padded: bool
    n: int
    rules: InForce
    page: bytes
    filters: bytes


class Made(NamedTuple):
    answer: "Answer"
    read: Ints  # the rows of which it matters whether they are eligible


class CommonLists:
    """For one snapshot and one state of the catalog. The oldest make room for new ones.
    Threads may share it."""

    def __init__(self, models: Models) -> None:
        self.models = models
        self._lists: dict[tuple[Key, bytes], tuple[Made | None, int]] = {}
        self._bytes = 0

    def answer(self, key: Key, eligible: Eligible, make: Callable[[Eligible], Made]) -> "Answer":
        """What `make` gives for these eligible rows."""
        shared = eligible.blocking(NO_ROWS).without(np.frombuffer(key.page, np.int32))
        for _ in range(_ROUNDS):
            made, size = self._lists.get(whole := (key, shared.blocked.tobytes()), (None, 0))
            if not size and len(eligible.blocked) > len(shared.blocked):
                # It might not serve this visitor, so it is made only once it is wanted again.
                self._keep(whole, None)
                break
            if not made:
                self._keep(whole, made := make(shared))
            if not len(met := eligible.blocked_among(made.read)):
                return made.answer
            shared = shared.without(met)
        return make(eligible).answer

    def _keep(self, key: tuple[Key, bytes], made: Made | None) -> None:
        size = _BYTES_A_LIST + len(key[0].page) + len(key[0].filters) + len(key[1])
        if made:
            size += made.read.nbytes + _BYTES_AN_ITEM * len(made.answer.picks)
            for pick in made.answer.picks:
                pick.source = None  # it holds the visitor's profile
        self._bytes += size - self._lists.pop(key, (None, 0))[1]
        self._lists[key] = made, size
        if self._bytes > _KEPT_BYTES:
            self._lists = dict(list(self._lists.items())[len(self._lists) // 2 :])
            self._bytes = sum(size for _, size in list(self._lists.values()))


def common_lists(filters: Filters, models: Models) -> CommonLists:
    found: CommonLists | None = filters.cache.get(CommonLists)
    if found is None or found.models is not models:
        found = filters.cache[CommonLists] = CommonLists(models)
    return found


def common_key(request: RequestContext, plan: Plan, rules: InForce, page: Ints) -> Key | None:
    """None if the visitor's history or own rules come into the list."""
    if plan.base not in _OF_THE_PAGE + _OF_THE_SHOP or plan.strategy != "auto" or plan.max_seen:
        return None
    if plan.rules.asked or request.profile.unknown_items:  # whose rows differ between visitors
        return None
    about = page.tobytes() if plan.base in _OF_THE_PAGE else b""
    filters = b"".join(map(filter_key, plan.filters))
    return Key(plan.base, plan.padded, request.n, rules, about, filters)
