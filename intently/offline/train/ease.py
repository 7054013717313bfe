"""EASE (Steck 2019): B = I − P · diagMat(1 / diag P), where P = (XᵀX + λI)⁻¹."""

import numpy as np
from scipy.linalg import inv
from scipy.sparse import diags

from intently.app.fields import DAY
from intently.app.kernels import Mask
from intently.app.lists import Lists
from intently.app.snapshot.models import TIME, Histories
from intently.app.snapshot.signals import Ease
from intently.offline.train.bpr import likes
from intently.offline.train.too_little import TooLittleData

ITEMS = 8000  # the inverse costs the cube of this
KEPT = 100
PENALTY = 50.0
HALF_LIFE_DAYS = 14.0
# A visitor with more items than this counts for less, so that no bulk buyer shapes the weights.
_USUAL_ITEMS = 50


def train_ease(histories: Histories, popular: int, visitors: Mask) -> Ease:
    matrix = likes(histories, popular)[visitors][:, :ITEMS]
    sizes = np.diff(matrix.indptr)
    if not (sizes > 1).any():
        raise TooLittleData("No visitor has two items, so `ease` has nothing to recommend.")
    last = histories.events[histories.event_offsets[1:] - 1, TIME][visitors]
    recency = 0.1 + 0.5 ** ((last.max() - last) / DAY / HALF_LIFE_DAYS)
    shares = recency * _USUAL_ITEMS / np.maximum(sizes, _USUAL_ITEMS)
    gram = (matrix.T @ (diags(shares.astype(np.float32)) @ matrix)).toarray()
    gram[np.diag_indices_from(gram)] += PENALTY
    weights = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    kept = min(KEPT, len(weights) - 1)
    others = np.sort(np.argpartition(-weights, kept)[:, :kept])
    values = np.take_along_axis(weights, others, axis=1)
    owners, columns = np.nonzero(values > 1e-7)
    return Ease(Lists.group(owners, others[owners, columns], len(weights)), values[owners, columns])
