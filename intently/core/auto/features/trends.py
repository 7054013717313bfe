"""How the item has been doing lately, with all visitors."""

import numpy as np

from intently.core.auto.parts import FALLING, RISING, Batch, Feature, FeatureGroup, Signal
from intently.core.kernels import FloatTable, Ints, Longs, WritableFloatTable, kernel
from intently.core.snapshot import models
from intently.core.strategies.trending import Trending

TRENDING = Signal("trend", lambda request, row: Trending(request).reason(row))

# Each feature is a column of `Trends.table`.
_FEATURES = {
    models.TREND: Feature("trend", RISING, TRENDING),
    models.INTEREST: Feature("interest", signal=TRENDING),
    models.SALES: Feature("sales", RISING, TRENDING),
    models.LASTING_SALES: Feature("lasting_sales", RISING, TRENDING),
    models.ORDER_SHARE: Feature("order_share", RISING, TRENDING),
    models.CONVERSION: Feature("conversion", RISING),
    models.REBOUGHT: Feature("rebought"),
    models.DAYS_KNOWN: Feature("days_known"),
    models.DAYS_QUIET: Feature("days_quiet", FALLING),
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
