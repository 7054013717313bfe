"""A list's items as the reply shows them, with catalog fields and reasons."""

from collections.abc import Sequence
from string import Formatter
from typing import Any, NotRequired
from urllib.parse import quote

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from intently.core.answer import Answer
from intently.core.applying.pick import Pick
from intently.core.catalog.filters import Filters
from intently.core.catalog.item import Fields
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.prices import is_reduced, priced
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.shop import Shop
from intently.core.strategies.reasons import SENTENCES, Reason


class Explanation(TypedDict):
    """Why an item is listed: a code, a sentence in English, and the evidence."""

    code: str
    text: str
    item_id: NotRequired[str]
    details: NotRequired[Sequence[str]]
    boost: NotRequired[float]


@with_config(ConfigDict(extra="allow"))
class Listed(TypedDict):
    """One recommended item, with the catalog fields that were asked for."""

    item_id: str
    score: float | None
    reason: NotRequired[Explanation]


def listing(
    answer: Answer, query: Query, plan: Plan, profile: Profile, filters: Filters, shop: Shop
) -> list[Listed]:
    items: list[Any] = [
        {"item_id": item_id, "score": pick.score}
        for item_id, pick in zip(answer.ids, answer.picks, strict=True)
    ]
    if wanted := query.fields:
        described = _described(answer.ids, plan, filters, profile.time)
        for item, fields in zip(items, described, strict=True):
            fields = completed(fields, item["item_id"], wanted, shop)
            for name in wanted:
                item[name] = fields.get(name)
    if query.explain:
        reasons = _reasons(answer.picks)
        names = _names({one.item for one in reasons}, profile, filters.catalog, shop)
        for item, pick, reason in zip(items, answer.picks, reasons, strict=True):
            item["reason"] = _explanation(reason, pick.boost, names)
    return items


def _described(ids: list[str], plan: Plan, filters: Filters, time: int) -> list[Fields]:
    """Under a filter, a product shows a variant that passed it, and in `on_sale` a reduced one."""
    catalog = filters.catalog
    described = catalog.describe(ids, time)
    on_sale = plan.base == "on_sale"
    if (plan.filters or on_sale) and len(catalog.aliases):
        for at, row in enumerate(catalog.ids.rows(ids).tolist()):
            product = catalog.product(row)
            if product and product.variants and (offers := product.available_offers):
                offers = [priced(one, time) for one in offers]
                if on_sale:
                    offers.sort(key=is_reduced, reverse=True)
                first = int(filters.passing_offers(plan.filters, offers, row).argmax())
                described[at] = product.fields_as(offers[first])
    return described


def completed(fields: Fields, item_id: str, wanted: Sequence[str], shop: Shop) -> Fields:
    """A copy of an item's fields, with those that the shop's settings make up for."""
    # A product with variants is described by one of them, which names it as its group.
    fields = fields | {"item_id": item_id, "has_variants": fields.get("group_id") == item_id}
    if shop.currency:
        fields.setdefault("currency", shop.currency)
    if shop.url_template and "url" in wanted and "url" not in fields:
        names = [name for _, name, _, _ in Formatter().parse(shop.url_template) if name]
        if all(name in fields for name in names):
            escaped = {name: quote(str(fields[name]), safe="") for name in names}
            fields["url"] = shop.url_template.format_map(escaped)
    return fields


def _reasons(picks: list[Pick]) -> list[Reason]:
    found = {
        source: iter(source.reasons([pick.row for pick in picks if pick.source is source]))
        for source in {pick.source for pick in picks}
        if source
    }
    return [
        next(found[pick.source]) if pick.source else Reason("pinned" if pick.pinned else "unranked")
        for pick in picks
    ]


def _names(
    rows: set[int | None], profile: Profile, catalog: LiveCatalog, shop: Shop
) -> dict[int, tuple[str, str]]:
    """For each item that a reason points to: its id, and what a sentence calls it."""
    known = [row for row in rows if row is not None]
    ids = names = profile.ids(known)
    if "title" in shop.public_fields:
        # An item that is not on sale may be a draft, whose title is not for the public yet.
        names = [
            fields.get("title", name) if fields.get("available", True) else "an item you saw"
            for name, fields in zip(ids, catalog.describe(ids, profile.time), strict=True)
        ]
    return dict(zip(known, zip(ids, names, strict=True), strict=True))


def _explanation(reason: Reason, boost: float, names: dict[int, tuple[str, str]]) -> Explanation:
    item_id, name = ("", "") if reason.item is None else names[reason.item]
    text = SENTENCES[reason.code].format(item=name, detail=" and ".join(reason.details))
    explanation: Explanation = {"code": reason.code, "text": text}
    if item_id:
        explanation["item_id"] = item_id
    if reason.details:
        explanation["details"] = reason.details
    if boost != 1:
        explanation["boost"] = boost
    return explanation
