"""Whether the catalog knows the attributes and items that a placement, an arm or a rule names."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from intently.app.problems import Refusal
from intently.core.catalog.conditions import check_attribute
from intently.core.catalog.live import LiveCatalog
from intently.core.errors import FieldError
from intently.core.filter import OR
from intently.core.vocabulary import UNKNOWN
from intently.storage.database.merchandising import Written


class _Named(NamedTuple):
    field: str
    name: str
    is_item: bool = False
    as_number: bool = False


def check_names(catalog: LiveCatalog, new: Written, old: Written = None, prefix: str = "") -> None:
    """Raise a 422 for each name in `new` that the catalog lacks, under fields with this prefix.

    What `old` named too may stay: a rule can be turned off after its item has gone.
    """
    had = {one[1:] for one in _named(old or {}, "")}
    errors = []
    for one in _named(new or {}, prefix):
        try:
            if one[1:] not in had:
                _check(catalog, one)
        except FieldError as error:
            errors.append(error)
    if errors:
        raise Refusal(422, errors)


def _check(catalog: LiveCatalog, one: _Named) -> None:
    if not one.is_item:
        check_attribute(catalog, one.name, one.field)
        if one.as_number and one.name in ("item_id", "available"):
            raise FieldError(one.field, "this is no number, so it has no range")
    elif catalog.rows([one.name])[0] == UNKNOWN:
        raise FieldError(one.field, f"the catalog has no item {one.name}")


def _named(thing: dict[str, Any], at: str) -> Iterator[_Named]:
    for key in ("filter", "when"):
        yield from _in_filter(thing.get(key) or {}, f"{at}{key}")
    if thing.get("item_id"):
        yield _Named(f"{at}item_id", thing["item_id"], is_item=True)
    if thing.get("attribute"):
        yield _Named(f"{at}attribute", thing["attribute"])
    features = (thing.get("options") or {}).get("features")
    for index, feature in enumerate(features if isinstance(features, list) else ()):
        yield _Named(f"{at}options.features[{index}]", str(feature))
    own = thing.get("rules") or {}
    for action in ("exclude", "boost", "pin", "reserve"):
        for index, rule in enumerate(own.get(action, ())):
            yield from _named(rule, f"{at}rules.{action}[{index}].")
    for attribute in own.get("at_most", ()):
        yield _Named(f"{at}rules.at_most.{attribute}", attribute)
    for name, arm in (thing.get("arms") or {}).items():
        yield from _named(arm, f"{at}arms.{name}.")


def _in_filter(conditions: dict[str, Any], at: str) -> Iterator[_Named]:
    for name, condition in conditions.items():
        field = f"{at}.{name}"
        if name == OR:
            for index, either in enumerate(condition):
                yield from _in_filter(either, f"{field}[{index}]")
            continue
        has_range = condition.get("min") is not None or condition.get("max") is not None
        yield _Named(field, name, as_number=has_range)
        if name == "item_id":
            for value in (*(condition.get("in") or ()), *(condition.get("not") or ())):
                yield _Named(field, str(value), is_item=True)
