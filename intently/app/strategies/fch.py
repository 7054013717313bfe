"""Zanker and Jessenitschnig's feature-combination hybrids, and the plain kNN that they extend."""

from intently.app.strategies.neighbours import Visit
from intently.app.strategies.options import DomainName
from intently.app.strategies.scores import Ask, Sparse


def knn(ask: Ask) -> Sparse:
    """Equation 1: the cosine in one domain."""
    return Visit(ask).scores({ask.options.domain: 1})


def fch(ask: Ask) -> Sparse:
    """Equation 4: the weighted sum of the cosines in all domains."""
    return Visit(ask).scores(ask.options.weights)


def fch_star(ask: Ask) -> Sparse:
    """Equation 5: only the domains down to a threshold, which is relaxed until the list fills."""
    visit, options = Visit(ask), ask.options
    if visit.is_empty:
        return visit.scores(options.weights)
    scores = Sparse()
    weights: dict[DomainName, float] = {}
    for level in options.priority:
        weights |= {domain: options.weights[domain] for domain in level}
        # A level in which the visit has no rating changes no similarity.
        if changes := any(map(visit.has, level)):
            scores = visit.scores(weights)
        scores.threshold = level
        if changes and ask.is_filled_by(scores):
            break
    return scores
