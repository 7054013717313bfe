"""The strategies by name. To add one, write its file and give it a line here."""

from intently.core.auto.strategy import Auto
from intently.core.strategies.bpr import bpr
from intently.core.strategies.contentpop import contentpop
from intently.core.strategies.cooccur import cooccur
from intently.core.strategies.ease import ease
from intently.core.strategies.fch import fch, fch_star, knn
from intently.core.strategies.feature_matching import feature_matching
from intently.core.strategies.poprank import PopRank
from intently.core.strategies.recent import Recent
from intently.core.strategies.scores import Base, Strategy
from intently.core.strategies.sknn import sknn
from intently.core.strategies.trending import Trending

BASES: dict[str, Base] = {
    "poprank": PopRank,
    "contentpop": contentpop,
    "bpr": bpr,
    "cooccur": cooccur,
    "knn": knn,
    "fch": fch,
    "fch*": fch_star,
    "recent": Recent,
    "sknn": sknn,
    "ease": ease,
    "trending": Trending,
}

STRATEGIES: dict[str, Strategy] = {
    **BASES,
    **{f"{name}+fm": feature_matching(base) for name, base in BASES.items()},
    "auto": Auto,
}
