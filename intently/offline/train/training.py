"""From events and a catalog to the models of one snapshot."""

from dataclasses import fields, replace

import narwhals as nw
import polars as pl

from intently.core.shop import Shop
from intently.core.snapshot.models import Models
from intently.core.snapshot.summary import Summary
from intently.core.vocabulary import Vocabulary
from intently.offline.checks.outliers import find_outliers, without
from intently.offline.frames import Events, Frame
from intently.offline.progress import Report, silent
from intently.offline.train import (
    bpr,
    cooccurrence,
    ease,
    histories,
    links,
    neighbourhoods,
    peers,
    related,
    repurchases,
    screening,
    sknn,
    steps,
    trends,
)
from intently.offline.train.embedding import training as embedding
from intently.offline.train.log import code
from intently.offline.train.products import IndexedProducts
from intently.offline.train.ranker.training import train_ranker
from intently.offline.train.trainer import run
from intently.settings import Training
from intently.storage.database.catalog import CatalogDatabase

# The models of the past only train the ranker, so their embedding may be rougher.
_EMBEDDING_SHORTENED = 2
# To add a model, write its trainer's file and give it a line here.
TRAINERS = [
    # Counting pairs needs the most memory, so it comes before the histories, which keep the most.
    related.TRAINER,
    cooccurrence.TRAINER,
    steps.TRAINER,
    links.TRAINER,
    trends.TRAINER,
    sknn.TRAINER,
    histories.SHARED,
    histories.PRESENT,
    ease.TRAINER,
    repurchases.TRAINER,
    *embedding.TRAINERS,
    bpr.TRAINER,
    peers.TRAINER,
    neighbourhoods.TRAINER,
    histories.TRAINER,
]


def train(
    events: Events,
    catalog: CatalogDatabase,
    settings: Training,
    report: Report = silent,
    *,
    outliers: pl.DataFrame | None = None,
    personal: Frame | None = None,
    shop: Shop | None = None,
) -> tuple[Models, Summary]:
    """`personal` events go into their visitors' histories, and into no model."""
    shorter = {"embedding_effort": settings.embedding_effort / _EMBEDDING_SHORTENED}
    quick = settings.model_copy(update=shorter)
    outliers = find_outliers(events) if outliers is None else outliers
    ordinary, nobody = without(nw.from_native(events), outliers), outliers.clear()
    products = IndexedProducts.read(catalog)

    def train_before(cut: int) -> Models:
        earlier = ordinary.filter(nw.col("timestamp") < cut)
        models, _ = train_models(
            earlier,
            catalog,
            quick,
            outliers=nobody,
            products=products,
            shop=shop,
            for_auto_only=True,
        )
        return models

    ranking, modelling = report.split(1, 1)
    # The ranker comes first, so that the past's models and today's are never in memory together.
    learned = train_ranker(ordinary, catalog, train_before, settings, ranking, shop)
    models, summary = train_models(
        events,
        catalog,
        settings,
        modelling,
        outliers=outliers,
        personal=personal,
        products=products,
        shop=shop,
    )
    return (
        replace(models, ranker=learned.trees, seen_in_ten=learned.seen_in_ten),
        summary.model_copy(update={"auto": learned.check}),
    )


def train_models(
    events: Events,
    catalog: CatalogDatabase,
    settings: Training,
    report: Report = silent,
    *,
    outliers: pl.DataFrame | None = None,
    personal: Frame | None = None,
    products: IndexedProducts | None = None,
    shop: Shop | None = None,
    for_auto_only: bool = False,
) -> tuple[Models, Summary]:
    """Every model but the ranker, which needs these for several moments of the past.

    `outliers` and `products` save work if the caller has them. `personal` events go into their
    visitors' histories, and into no model.
    """
    preparing, training = report.split(1, 9)
    preparing("Sessions", 0, 2)
    products = products or IndexedProducts.read(catalog)
    log = code(nw.from_native(events), products, personal)
    preparing("Sessions", 1, 2)
    outliers = find_outliers(events) if outliers is None else outliers
    ordinary = screening.ordinary_visitors(log, outliers)
    inputs = {
        "settings": settings,
        "events": nw.from_native(events),
        "personal": personal,
        "shop": shop,
        "products": products,
        "catalog": products.index_of(log.items, int((log.popularity > 0).sum())),
        "popularity": log.popularity,
        "ordinary": ordinary,
        # The papers' strategies learn from the whole log, as published; all else is screened.
        "log": log,
        "screened_log": screening.screen(log, ordinary),
    }
    preparing("Sessions", 2, 2)

    trainers = [one for one in TRAINERS if one.used_by_auto or not for_auto_only]
    stored = {field.name for field in fields(Models)}
    made, notes = run(trainers, inputs, {*stored, "present"}, training)
    counts = {name: int(log.sessions[name].sum()) for name in ("events", "views", "purchases")}
    visitors = int(made.pop("present").sum())
    models = Models(**made, words=Vocabulary.of(log.words), has_views=counts["views"] > 0)
    counts |= {
        "visitors": visitors,
        "sessions": len(log.sessions),
        "items": len(log.items),
        "peers": len(models.peers.names) if models.peers else 0,
    }
    return models, Summary(settings=settings.model_dump(), counts=counts, notes=notes)
