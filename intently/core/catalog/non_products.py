"""Lines that shops keep among their products and nobody shops for: postage, fees, tips.

A name counts only if every word of it belongs to such a line, so "Vintage carriage clock" and
"Mug, free shipping" are products. In doubt it is a product: the shop can say otherwise.
"""

import re
import unicodedata

import numpy as np

from intently.core.catalog.item import Product
from intently.core.kernels import Mask
from intently.core.vocabulary import Vocabulary

_LONGEST = 80  # characters


def _words(name: str) -> list[str]:
    """Without case, accents or numbers."""
    if not name.isascii():
        letters = unicodedata.normalize("NFKD", name)
        name = "".join(one for one in letters if not unicodedata.combining(one))
    return re.findall(r"[^\W\d_]+", name.casefold())


def _phrases(text: str) -> frozenset[str]:
    return frozenset(" ".join(_words(phrase)) for phrase in text.split(","))


# Enough by themselves, or with any of _QUALIFIERS.
_SERVICES = frozenset(_words("""
    postage carriage shipping delivery freight surcharge surcharges gratuity
    versand versandkosten versandpauschale versandversicherung versandschutz expressversand
    standardversand lieferung lieferkosten frachtkosten portokosten verpackungskosten
    transportversicherung nachnahme nachnahmegebühr bearbeitungsgebühr zahlungsgebühr
    mindermengenzuschlag gebühr gebühren trinkgeld livraison pourboire
    envío envíos propina recargo spedizione consegna mancia contrassegno
    verzending verzendkosten bezorgkosten transactiekosten administratiekosten toeslag fooi
    frete entrega gorjeta wysyłka wysyłki dostawa dostawy przesyłka przesyłki napiwek
    doprava poštovné dobírka frakt fraktkostnad fraktavgift fragt toimituskulut postikulut
    доставка 送料 配送料 手数料 代引手数料 代引き手数料 运费 運費 邮费 배송비
"""))  # fmt: skip
# These have other meanings, such as the German for fairy, so they need a qualifier.
_CHARGES = frozenset(_words("fee fees charge charges frais gastos spese kosten taxa opłata"))
_QUALIFIERS = frozenset(_words("""
    standard express expedited priority economy next same day overnight saturday first second
    class st nd international domestic overseas worldwide local uk eu us usa europe free flat rate
    extra additional upgrade return returns tracked signed recorded courier online web dotcom
    and for of only cost costs price p handling packing packaging insurance protection guarantee
    bank card credit payment transaction processing service admin administration booking setup
    restocking cancellation late customs import duty fuel order small cash on cod
    dhl ups dpd gls usps fedex hermes evri colissimo paypal stripe klarna amazon ebay etsy
    eur usd gbp und verpackung inland ausland pauschale zusätzliche kostenloser
    de d du et port envoi expédition dossier bancaires gratuite supplémentaires assurance
    y gratis seguro coste costes costo gestión di e gratuita assicurazione
    en koszt koszty za
"""))  # fmt: skip
# Only as the whole name, and with no number: "Porto 10" is a wine, and "Tip 2" a nozzle.
_WHOLE_NAMES = _phrases("""
    manual, manual adjustment, adjustment, price adjustment, price difference, rounding, round up,
    discount, refund, commission, tax, sales tax, vat, customs duty, import duty, duties and taxes,
    tip, add a tip, staff tip, driver tip, tip the team, donation, deposit, balance payment,
    custom amount, misc, miscellaneous, test product, handling, p&p, s&h, post and packing,
    flat rate, local pickup, cash on delivery, porto, porto und verpackung, rabatt, pfand, spende,
    remise, descuento, sconto, korting, statiegeld, desconto, rabat, portes de envio, dricks
""")
_WHOLE_IDS = _phrases("post, ship, fee, fees")
# Apps put their own name beside these, and shops a destination after those.
_INSURANCE = re.compile(
    r"(\w+ ){0,2}(shipping|package|parcel|order|delivery) (protection|insurance)( by( \w+){1,2})?"
)
_TO_A_PLACE = re.compile(
    r"(postage to|shipping to|versand nach|versandkosten|frais de (port|livraison)|gastos de envio"
    r"|spese di spedizione|verzendkosten)( \w+){1,3}"
)
_TELLING = _SERVICES | _CHARGES
_KNOWN = _TELLING | _QUALIFIERS


def is_non_product(name: str, *, is_id: bool = False) -> bool:
    """Whether a title, or an id, names postage, a fee or the like."""
    if len(name) > _LONGEST or name.isdecimal() or not (words := _words(name)):
        return False
    if _KNOWN.issuperset(words) and not (_TELLING if words[1:] else _SERVICES).isdisjoint(words):
        return True
    text = " ".join(words)
    if text in _WHOLE_NAMES or (is_id and text in _WHOLE_IDS):
        return not any(map(str.isdecimal, name))
    return bool(_INSURANCE.fullmatch(text) or _TO_A_PLACE.fullmatch(text))


def looks_like_non_product(product: Product) -> bool:
    """By its title, or its variants' titles, or else by its id."""
    items = [product.own] if product.own and "title" in product.own else product.offers
    if titles := [one["title"] for one in items if "title" in one]:
        return all(map(is_non_product, titles))
    return is_non_product(product.id, is_id=True)


def is_withheld(product: Product) -> bool:
    """Whether no list may offer it: the shop says so, or says nothing and it is no product."""
    said = product.recommendable
    return looks_like_non_product(product) if said is None else not said


def non_product_ids(ids: Vocabulary, rows: list[int]) -> Mask:
    """For these rows, of which only the id is known."""
    return np.array([is_non_product(one, is_id=True) for one in ids.texts(rows)], np.bool_)
