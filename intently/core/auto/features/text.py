"""The cosine of the item's text with that of the visitor's items, and of their latest one."""

from intently.core.auto.parts import RISING, Batch, Columns, Feature, FeatureGroup
from intently.core.auto.sources.text import RESEMBLANCE, visitor_text
from intently.core.catalog.text.index import text_index
from intently.core.kernels import WritableFloatTable

_COLUMNS = Columns()
COSINE = _COLUMNS.add(Feature("text_cosine", RISING, RESEMBLANCE))
TO_LATEST = _COLUMNS.add(Feature("text_to_latest", RISING, RESEMBLANCE))


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    if (vector := visitor_text(batch.request)) is not None:
        index = text_index(batch.request.catalog)
        out[COSINE] = index.cosines(vector, batch.rows)
        for item in batch.request.profile.latest_item.tolist():
            out[TO_LATEST] = index.cosines(index.of_item(item), batch.rows)


GROUP = FeatureGroup(_COLUMNS, _fill)
