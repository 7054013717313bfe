"""The cosine of the item's text with that of the visitor's items."""

from intently.core.auto.parts import RISING, Batch, Feature, FeatureGroup
from intently.core.auto.sources.text import RESEMBLANCE, visitor_text
from intently.core.catalog.text.index import text_index
from intently.core.kernels import WritableFloatTable


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    if (vector := visitor_text(batch.request)) is not None:
        out[0] = text_index(batch.request.catalog).cosines(vector, batch.rows)


GROUP = FeatureGroup([Feature("text_cosine", RISING, RESEMBLANCE)], _fill)
