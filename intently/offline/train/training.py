"""From events and a catalog to the models of one snapshot."""

from dataclasses import replace

import narwhals as nw
import polars as pl

from intently.core.shop import Shop
from intently.core.snapshot.models import Models
from intently.offline.checks.outliers import find_outliers, without
from intently.offline.frames import Events, Frame
from intently.offline.progress import Report, silent
from intently.offline.train.models import train_models
from intently.offline.train.products import Products
from intently.offline.train.ranker.training import train_ranker
from intently.settings import Training
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.snapshot_format import Summary

# The models of the past only teach the ranker, so their BPR may be rougher.
_BPR_SHORTENED = 4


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
    quick = settings.model_copy(update={"iterations": -(-settings.iterations // _BPR_SHORTENED)})
    outliers = find_outliers(events) if outliers is None else outliers
    ordinary, nobody = without(nw.from_native(events), outliers), outliers.clear()
    products = Products.read(catalog)

    def train_before(cut: int) -> Models:
        earlier = ordinary.filter(nw.col("timestamp") < cut)
        models, _ = train_models(
            earlier,
            catalog,
            quick,
            outliers=nobody,
            products=products,
            for_auto_only=True,
        )
        return models

    ranking, modelling = report.split(1, 1)
    # The ranker comes first, so that the past's models and today's are never in memory together.
    ranker, check = train_ranker(ordinary, catalog, train_before, settings, ranking, shop)
    models, summary = train_models(
        events,
        catalog,
        settings,
        modelling,
        outliers=outliers,
        personal=personal,
        products=products,
    )
    return replace(models, ranker=ranker), summary.model_copy(update={"auto": check})
