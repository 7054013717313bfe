"""How the item has been doing lately, with all visitors."""

import numpy as np

from intently.core.auto.parts import FALLING, RISING, Batch, Feature, FeatureGroup, Signal
from intently.core.kernels import FloatTable, Ints, Longs, WritableFloatTable, kernel
from intently.core.snapshot import models
from intently.core.strategies.trending import plain_reason

TRENDING = Signal("trend", lambda request, row: plain_reason(request.models, row, least_trend=0))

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
    trained = batch.request.models
    usual = trained.events / max(trained.catalog.popular, 1)
    _copy(batch.rows, trained.trends.table, _COLUMNS, (trained.popularity, max(usual, 1)), out)


@kernel
def _copy(
    rows: Ints,
    trends: FloatTable,
    columns: Longs,
    popularity: tuple[Longs, float],
    out: WritableFloatTable,
) -> None:
    for index, row in enumerate(rows.view(np.uint32)):
        if row < len(popularity[0]):  # against the average item's
            out[len(columns), index] = popularity[0][row] / popularity[1]
            sales = trends[row, models.SALES], trends[row, models.LASTING_SALES]
            out[len(columns) + 1, index] = (sales[0] + 0.2) / (sales[1] + 0.2)
    for feature, column in enumerate(columns.view(np.uint64)):
        for index, row in enumerate(rows.view(np.uint32)):
            if row < len(trends):
                out[feature, index] = trends[row, column]


GROUP = FeatureGroup([*_FEATURES.values(), Feature("popularity"), Feature("momentum")], _fill)
