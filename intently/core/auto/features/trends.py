"""How the item has been doing lately, with all visitors."""

import numpy as np

from intently.core.auto.parts import FALLING, RISING, Batch, Feature, FeatureGroup, Signal
from intently.core.kernels import FloatTable, Ints, Longs, WritableFloatTable, kernel
from intently.core.snapshot import signals
from intently.core.strategies.trending import Trending

TRENDING = Signal("trend", lambda request, row: Trending(request).reason(row))

# Each feature is a column of `Trends.table`.
_FEATURES = {
    signals.TREND: Feature("trend", RISING, TRENDING),
    signals.INTEREST: Feature("interest", signal=TRENDING),
    signals.SALES: Feature("sales", RISING, TRENDING),
    signals.LASTING_SALES: Feature("lasting_sales", RISING, TRENDING),
    signals.ORDER_SHARE: Feature("order_share", RISING, TRENDING),
    signals.CONVERSION: Feature("conversion", RISING),
    signals.REBOUGHT: Feature("rebought"),
    signals.DAYS_KNOWN: Feature("days_known"),
    signals.DAYS_QUIET: Feature("days_quiet", FALLING),
}
_COLUMNS = np.array(list(_FEATURES))


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    _copy(batch.rows, batch.request.models.trends.table, _COLUMNS, out)


@kernel
def _copy(rows: Ints, trends: FloatTable, columns: Longs, out: WritableFloatTable) -> None:
    for feature, column in enumerate(columns.view(np.uint64)):
        for index, row in enumerate(rows.view(np.uint32)):
            if row < len(trends):
                out[feature, index] = trends[row, column]


GROUP = FeatureGroup(list(_FEATURES.values()), _fill)
