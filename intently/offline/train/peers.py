"""The user-kNN index: what each peer rated, and who rated each thing."""

import narwhals as nw
import numpy as np
import polars as pl

from intently.core.events import Kind
from intently.core.kernels import Ints
from intently.core.ragged import RaggedArray, offsets_of
from intently.core.snapshot.models import DOMAIN_OF, Domain, Peers, peer_name
from intently.offline.frames import beside, collect
from intently.offline.train.log import Log, sessions_of_visitors
from intently.offline.train.trainer import TooLittleData, Trainer
from intently.settings import Training


def peer_sessions(log: Log) -> Ints:
    """The sessions with a purchase; in a log with none, all sessions."""
    buying = log.sessions["purchases"].to_numpy() > 0
    return np.flatnonzero(buying | ~buying.any()).astype(np.int32)


def train_peers(log: Log, settings: Training) -> Peers:
    sessions = peer_sessions(log)
    if not len(sessions):
        raise TooLittleData("There are no sessions, so `knn`, `fch` and `fch*` have no peers.")
    numbers = pl.DataFrame({"session": sessions, "peer": np.arange(len(sessions))})
    domains = {kind.value: domain.value for kind, domain in DOMAIN_OF.items()}
    ratings = collect(
        log.events.filter(nw.col("kind") != Kind.UNCART.value)
        .join(beside(log.events, numbers), on="session")
        .select(
            "peer",
            "thing",
            domain=nw.col("kind").replace_strict(domains, default=-1, return_dtype=nw.Int64),
        )
        .unique()
    ).sort("peer", "domain", "thing")
    peer, domain, thing = (ratings[name].to_numpy() for name in ("peer", "domain", "thing"))
    offsets = offsets_of(peer * len(Domain) + domain, len(sessions) * len(Domain))
    sizes = np.diff(offsets).reshape(-1, len(Domain)).T

    things = [len(log.items if one <= Domain.VIEW else log.words) for one in Domain]
    starts = np.array([0, *things], np.int64).cumsum()
    raters = RaggedArray.group(starts[domain] + thing, peer, starts[-1])
    named = log.sessions[sessions].select("visitor_id", "session_id").iter_rows()
    return Peers(
        names=np.array([peer_name(*ids) for ids in named], np.int64),
        ratings=RaggedArray(offsets, thing),
        norms=np.ascontiguousarray(1 / np.sqrt(np.maximum(sizes, 1))),
        domain_starts=starts,
        raters=raters.last(settings.peers_per_rating),
        of_visitor=sessions_of_visitors(log, sessions),
    )


TRAINER = Trainer("peers", train_peers, ["log", "settings"], "Peers", used_by_auto=False)
