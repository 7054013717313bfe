"""A condition with `same` stands for the values that the page's items have."""

from collections.abc import Sequence

from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.names import value_of
from intently.core.filter import Condition, Filter


def on_page(given: Filter, catalog: LiveCatalog, page: Sequence[int]) -> Filter:
    """The filter with values in the place of `same`. With no page item, nothing is the same."""

    def resolved(name: str, condition: Condition) -> Condition:
        if condition.same is None:
            return condition
        values = [value_of(catalog, term) for term in catalog.terms_under(page, name)]
        unlike = [*(condition.none_of or ()), *values]
        own = {"any_of": values} if condition.same else {"none_of": unlike}
        return condition.model_copy(update={"same": None, **own})

    return {
        name: [{inner: resolved(inner, one[inner]) for inner in one} for one in condition]
        if isinstance(condition, list)
        else resolved(name, condition)
        for name, condition in given.items()
    }
