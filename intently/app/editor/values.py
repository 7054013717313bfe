"""The catalog's attributes and their values, for a form to pick from."""

from itertools import islice
from typing import Any

import numpy as np

from intently.core.catalog.conditions import check_attribute
from intently.core.catalog.index import DERIVED_FROM, PARENT_CATEGORY, TERM_SEPARATOR
from intently.core.catalog.item import normal_text
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Longs

MOST_VALUES = 50


def attributes(catalog: LiveCatalog) -> list[dict[str, Any]]:
    """Those that some item has, by name. One is `numeric` if most of its values are numbers."""
    held, found = _holders(catalog) > 0, []
    for row in range(len(catalog.attributes)):
        values = catalog.term_numbers[held & (catalog.term_attributes == row)]
        if len(values) and (name := catalog.attributes[row]) not in DERIVED_FROM:
            numbers = values[np.isfinite(values)]
            numeric = 2 * len(numbers) > len(values)
            low, high = (float(numbers.min()), float(numbers.max())) if numeric else (None, None)
            found.append({"name": name, "numeric": numeric, "min": low, "max": high})
    return sorted(found, key=lambda one: one["name"])


def values(catalog: LiveCatalog, attribute: str, typed: str) -> list[dict[str, Any]]:
    """The most common values that hold the typed text, each with the number of its products."""
    check_attribute(catalog, attribute, "attribute")
    rows = [catalog.attributes.row(attribute)]
    if attribute == "category":  # a filter takes the levels above a category too
        rows.append(catalog.attributes.row(PARENT_CATEGORY))
    holders, wanted = _holders(catalog), normal_text(typed).strip().casefold()
    terms = np.flatnonzero(np.isin(catalog.term_attributes, rows) & (holders > 0))
    terms = terms[np.argsort(-holders[terms], kind="stable")].tolist()
    spelt = ((catalog.terms[term].partition(TERM_SEPARATOR)[2], term) for term in terms)
    matching = ((value, term) for value, term in spelt if value and wanted in value.casefold())
    found: dict[str, int] = {}
    for value, term in islice(matching, 2 * MOST_VALUES):  # a level may be a category as well
        found[value] = found.get(value, 0) + int(holders[term])
    best = sorted(found, key=lambda value: (value.casefold() != wanted, -found[value], value))
    return [{"value": value, "items": found[value]} for value in best[:MOST_VALUES]]


def _holders(catalog: LiveCatalog) -> Longs:
    """For each term, how many products have it."""
    return np.bincount(catalog.item_terms.freeze().values, minlength=len(catalog.terms))
