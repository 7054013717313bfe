"""Zanker and Jessenitschnig's feature-combination hybrids, and the plain kNN that they extend."""

from intently.core.strategies.neighbours import Visit
from intently.core.strategies.options import DomainName
from intently.core.strategies.scores import RequestContext, Sparse


def knn(request: RequestContext) -> Sparse:
    """Equation 1: the cosine in one domain."""
    return Visit(request).scores({request.options.domain: 1})


def fch(request: RequestContext) -> Sparse:
    """Equation 4: the weighted sum of the cosines in all domains."""
    return Visit(request).scores(request.options.weights)


def fch_star(request: RequestContext) -> Sparse:
    """Equation 5: only the domains down to a threshold, which is relaxed until the list fills."""
    visit, options = Visit(request), request.options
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
        if changes and request.is_filled_by(scores.rows):
            break
    return scores
