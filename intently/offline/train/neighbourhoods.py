"""The `fch` neighbourhood of each buyer's last buying visit."""

import narwhals as nw
import numpy as np

from intently.core.events import Kind
from intently.core.ragged import RaggedArray
from intently.core.snapshot.models import Domain, Neighbourhoods, Peers
from intently.core.strategies.neighbours import nearest, weight_array
from intently.core.strategies.options import NEIGHBOURS, WEIGHTS
from intently.offline.frames import collect
from intently.offline.train.log import Log
from intently.offline.train.peers import peer_sessions
from intently.offline.train.trainer import Progress, TooLittleData, Trainer


def train_neighbourhoods(
    log: Log, peers: Peers | None, progress: Progress
) -> Neighbourhoods | None:
    if peers is None:
        return None
    purchases = log.events.filter(nw.col("kind") == Kind.PURCHASE.value)
    buyers = collect(purchases.group_by("visitor").agg(nw.col("session").max())).sort("visitor")
    if buyers.is_empty():
        raise TooLittleData("There are no purchases, so no buyer has a stored neighbourhood.")
    visits = np.searchsorted(peer_sessions(log), buyers["session"].to_numpy()).tolist()
    weights, domains, ratings = weight_array(WEIGHTS), np.arange(len(Domain)), peers.ratings
    found = []
    for done, visit in enumerate(visits, 1):
        bounds = ratings.offsets[visit * len(Domain) : (visit + 1) * len(Domain) + 1]
        things = ratings.values[bounds[0] : bounds[-1]].astype(np.int64)
        rated = domains.repeat(bounds[1:] - bounds[:-1])
        found.append(nearest(peers, rated, things, weights, NEIGHBOURS, visit))
        if done % 1000 == 0 or done == len(visits):
            progress(done, len(visits))
    neighbours, similarities = zip(*found, strict=True)
    owners = buyers["visitor"].to_numpy().repeat([len(one) for one in neighbours])
    return Neighbourhoods(
        RaggedArray.group(owners, np.concatenate(neighbours), len(log.visitors)),
        np.concatenate(similarities),
    )


TRAINER = Trainer(
    "neighbourhoods",
    train_neighbourhoods,
    ["log", "peers", "progress"],
    "Neighbourhoods",
    weight=3,
    used_by_auto=False,
)
