"""Rules that do not fit the catalog or the shop's placements."""

from collections.abc import Collection

from intently.core.catalog.conditions import check_attribute, check_filter
from intently.core.catalog.filters import Filters
from intently.core.catalog.live import LiveCatalog
from intently.core.errors import FieldError
from intently.core.filter import compared_with_page
from intently.core.rules import Rule
from intently.core.vocabulary import UNKNOWN


def check_rule(rule: Rule, catalog: LiveCatalog, path: str = "") -> None:
    """Raises FieldError, under `path`, for an attribute that no item has."""
    prefix = f"{path}." if path else ""
    check_filter(catalog, rule.filter or {}, f"{prefix}filter")
    check_filter(catalog, rule.when or {}, f"{prefix}when")
    if rule.attribute:
        check_attribute(catalog, rule.attribute, path or "attribute")


def problem_of(rule: Rule, filters: Filters, placements: Collection[str]) -> str | None:
    """A sentence on why a rule, or a part of it, can have no effect on any page."""
    catalog = filters.catalog
    try:
        check_rule(rule, catalog)
    except FieldError as error:
        return f"Check {error.field}: {error.message}."
    if gone := [name for name in rule.placements or () if name not in placements]:
        return f"There is no placement {gone[0]}."
    if rule.when and not filters.matching(rule.when).any():
        return "No item in the catalog meets its condition on the page's item."
    if rule.filter and not compared_with_page(rule.filter):
        return None if filters.matching(rule.filter).any() else "Its filter matches no item."
    if rule.item_id:
        if (row := catalog.rows([rule.item_id]).item()) == UNKNOWN:
            return f"{rule.item_id} is not in the catalog."
        if not catalog.recommendable[row]:
            return f"{rule.item_id} is sold out, deleted or not recommendable."
    return None
