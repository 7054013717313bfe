"""Whose each session is, so that an erasure can take it out of a snapshot's lists."""

import numpy as np
import polars as pl

from intently.core.kernels import Ints
from intently.core.ragged import RaggedArray
from intently.offline.frames import beside, collect
from intently.offline.train.log import Log


def sessions_of_visitors(log: Log, sessions: Ints) -> RaggedArray:
    """For each visitor, the places in `sessions` of those that hold an event of theirs.

    A session with a login belongs to both the browser and the customer.
    """
    places = pl.DataFrame({"session": sessions, "place": np.arange(len(sessions))})
    pairs = log.events.select("visitor", "session").unique()
    found = collect(pairs.join(beside(pairs, places), on="session")).sort("visitor", "place")
    return RaggedArray.group(
        found["visitor"].to_numpy(), found["place"].to_numpy(), len(log.visitors)
    )
