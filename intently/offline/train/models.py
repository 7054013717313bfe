"""Every model but the ranker, which needs these for several moments of the past."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import narwhals as nw
import numpy as np
import polars as pl

from intently.core.snapshot.models import Models, Neighbourhoods, Peers, Screened
from intently.core.vocabulary import Vocabulary
from intently.offline.checks.outliers import find_outliers
from intently.offline.frames import Events, Frame
from intently.offline.progress import Report, silent
from intently.offline.train.bpr import lists_by, train_bpr
from intently.offline.train.cooccurrence import train_cooccurrence
from intently.offline.train.ease import train_ease
from intently.offline.train.histories import train_histories
from intently.offline.train.links import train_links
from intently.offline.train.log import Log, code, with_personal
from intently.offline.train.neighbourhoods import train_neighbourhoods
from intently.offline.train.peers import train_peers
from intently.offline.train.products import Products
from intently.offline.train.related import train_related
from intently.offline.train.screening import ordinary_visitors, screen
from intently.offline.train.sknn import train_sknn
from intently.offline.train.steps import steps
from intently.offline.train.too_little import TooLittleData
from intently.offline.train.trends import train_trends
from intently.settings import Training
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.snapshot_format import Summary

Model = TypeVar("Model")


def train_models(
    events: Events,
    catalog: CatalogDatabase,
    settings: Training,
    report: Report = silent,
    *,
    outliers: pl.DataFrame | None = None,
    personal: Frame | None = None,
    products: Products | None = None,
    for_auto_only: bool = False,
) -> tuple[Models, Summary]:
    notes: list[str] = []

    def attempt(train_model: Callable[[], Model]) -> Model | None:
        try:
            return train_model()
        except TooLittleData as reason:
            if str(reason) not in notes:
                notes.append(str(reason))
            return None

    def neighbours(log: Log) -> tuple[Peers | None, Neighbourhoods | None]:
        peers = attempt(lambda: train_peers(log, settings.peers_per_rating))
        return peers, attempt(lambda: train_neighbourhoods(log, peers, report)) if peers else None

    report("Sessions", 0, 2)
    products = products or Products.read(catalog)
    log = code(nw.from_native(events), products, personal)
    report("Sessions", 1, 2)
    index = products.index_of(log.items, int((log.popularity > 0).sum()))
    # The papers' strategies learn from the whole log, as published; all else, from `screened`.
    ordinary = ordinary_visitors(log, find_outliers(events) if outliers is None else outliers)
    screened = screen(log, ordinary)
    report("Sessions", 2, 2)
    # Counting pairs needs the most memory, so it comes before the histories, which keep the most.
    related = cooccurrence = None
    if not for_auto_only:
        report("Related items", 0, 1)
        related = train_related(screened, nw.from_native(events), index)
        report("Related items", 1, 1)
        cooccurrence = attempt(lambda: train_cooccurrence(log, settings.partners, report))
    report("Links and trends", 0, 3)
    sequences = steps(screened)
    links = train_links(screened, sequences)
    report("Links and trends", 1, 3)
    trends = train_trends(screened, sequences)
    report("Links and trends", 2, 3)
    sessions = attempt(partial(train_sknn, screened, sequences))
    del sequences
    report("Links and trends", 3, 3)
    report("Histories", 0, 1)
    histories = train_histories(log)
    report("Histories", 1, 1)
    report("EASE", 0, 1)
    present = np.diff(histories.event_offsets) > 0
    ease = attempt(lambda: train_ease(histories, index.popular, ordinary & present, log.end))
    report("EASE", 1, 1)
    bpr = attempt(lambda: train_bpr(histories, log.popularity, settings, report))
    peers, neighbourhoods = neighbours(log)
    for_auto = None
    if screened is not log:
        lists = lists_by(screened.popularity, bpr, histories, log.popularity) if bpr else None
        for_auto = Screened(*neighbours(screened), lists)
    if personal is not None:  # only now, since BPR and EASE learn from the histories
        histories = train_histories(with_personal(log, personal, products))
    models = Models(
        links=links,
        trends=trends,
        sessions=sessions,
        ease=ease,
        catalog=index,
        words=Vocabulary.of(log.words),
        popularity=log.popularity,
        histories=histories,
        has_views=log.sessions["views"].sum() > 0,
        bpr=bpr,
        cooccurrence=cooccurrence,
        related=related,
        peers=peers,
        neighbourhoods=neighbourhoods,
        screened=for_auto,
    )
    counts = {name: int(log.sessions[name].sum()) for name in ("events", "views", "purchases")}
    counts |= {
        "visitors": int(present.sum()),
        "sessions": len(log.sessions),
        "items": len(log.items),
        "peers": len(peers.names) if peers else 0,
    }
    return models, Summary(settings=settings.model_dump(), counts=counts, notes=notes)
