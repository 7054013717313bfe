from intently.app.kernels import Ints
from intently.app.strategies.scores import Ask, Scores
from intently.app.strategies.trending import Trending


def bought_together(ask: Ask, about: Ints) -> Scores:
    return Trending(ask)
