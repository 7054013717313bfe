"""The strategies by name. To add one, write its file and give it a line here."""

from intently.app.strategies.auto import Auto
from intently.app.strategies.bpr import bpr
from intently.app.strategies.contentpop import contentpop
from intently.app.strategies.cooccur import cooccur
from intently.app.strategies.ease import ease
from intently.app.strategies.fch import fch, fch_star, knn
from intently.app.strategies.feature_matching import feature_matching
from intently.app.strategies.poprank import PopRank
from intently.app.strategies.recent import Recent
from intently.app.strategies.scores import Strategy
from intently.app.strategies.sknn import sknn
from intently.app.strategies.trending import Trending

BASES: dict[str, Strategy] = {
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

STRATEGIES = BASES | {f"{name}+fm": feature_matching(base) for name, base in BASES.items()}
STRATEGIES["auto"] = Auto
