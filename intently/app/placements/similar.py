"""Alternatives: items that visitors compared with these, and items that are described alike."""

from intently.app.catalog.shelf import Shelf
from intently.app.kernels import Ints
from intently.app.placements.likeness import likeness_on
from intently.app.placements.votes import Votes, distinct, partners, tally
from intently.app.strategies.scores import Ask, Scores

# Of the page's items, so many are looked up in the catalog, which costs more than their pairs.
DESCRIBED = 10
_ALIKE = 0.06
# What a pair is worth between items that have nothing in common; a likeness of 1 adds 1. Things
# that are bought together are seldom alternatives unless they are alike.
_VIEWED_UNLIKE = 0.3
_BOUGHT_UNLIKE = 0.25
_BOUGHT = 0.2
_BOUGHT_ALONE = 3.0  # where the log has no views
_TREND_POWER = 0.2


def similar(ask: Ask, about: Ints) -> Scores:
    related, likeness, votes = ask.models.related, likeness_on(ask.shelf), []
    for place, item in enumerate(about.tolist()):
        if place < DESCRIBED:
            votes.append(look_alikes(ask.shelf, item, _ALIKE))
        if related:
            bought = _BOUGHT if ask.models.has_views else _BOUGHT_ALONE
            for found, unlike in (
                (partners(related.viewed, item, 1, "viewed_together"), _VIEWED_UNLIKE),
                (partners(related.bought, item, bought, "bought_together"), _BOUGHT_UNLIKE),
            ):
                found.weights[:] *= unlike + likeness.of(item, found.rows)
                votes.append(found)
    return tally(ask, votes, _TREND_POWER)


def look_alikes(shelf: Shelf, item: int, weight: float) -> Votes:
    likeness = likeness_on(shelf)
    rows = distinct(likeness.candidates(shelf, item), len(shelf))
    # Cubed, so that one word in common counts for little.
    alike = likeness.of(item, rows)
    weights = weight * (alike * alike * alike) * (rows != item)
    return Votes(rows, weights, lambda at: likeness.reason(shelf, item, int(rows[at])))
