"""What other tools call our event fields and types. `platforms/logs.py` has the exceptions."""

from intently.core.events import REFUND, TYPE_NAMES


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Best first. Case, spaces and punctuation do not count, so `itemid` and `ITEM_ID` need no entry.
# RecBole writes a column's type after its name.
COLUMNS = {
    "timestamp": _names("""
        event_timestamp event_time timestamp:float created_at occurred_at invoice_date order_date
        ordered_at purchase_date transaction_date date_created datetime time ts event_date date
    """),
    "visitor_id": _names("user_pseudo_id anonymous_id client_id visitor cookie_id device_id"),
    "user_id": _names("user_id:token customer_id customer_number customer_no customer user uid"),
    "email": _names("""
        customer_email billing_email email_billing email_address buyer_email e_mail_adresse
        adresse_e_mail correo_electrónico e_mailadres
    """),
    "type": _names("""
        event_type event_name event event_type:token behavior_type behavior_type:token
        action_type action_type:token behavior behaviour action interaction_type interaction
    """),
    "item_id": _names("""
        item_id:token product_id lineitem_sku sku stock_code product_sku item_sku variant_id
        article_id product_code item_code item product
    """),
    "value": _names("search_term search_query query"),
    "session_id": _names("user_session session_id:token ga_session_id visit_id session"),
    "event_id": _names("message_id"),
    "order_id": _names("""
        transaction_id order_number order_no invoice_no invoice_number invoice_id invoice order
    """),
    "price": _names("lineitem_price unit_price item_price product_price price:float"),
    "quantity": _names("lineitem_quantity item_quantity qty units"),
    "currency": _names("currency_code order_currency"),
    "status": _names("""
        financial_status order_status bestellstatus état_de_la_commande estado_del_pedido
        stato_ordine bestelstatus
    """),
    "cancelled_at": _names("canceled_at"),
    "title": _names("lineitem_name product_name item_name product_title description"),
    "category": _names("category_code item_category product_category category_name category_id"),
    "brand": _names("item_brand product_brand vendor manufacturer"),
}
# Names that may stand for an item, or for the number of an order's line.
LINE_NUMBERS = _names("item itemno itemnumber line lineno linenumber position pos")
# A time may come in two columns, named alike but for one of these pairs of words.
_DATE_AND_TIME = (
    *(("date", "time"), ("date", "heure"), ("datum", "uhrzeit"), ("datum", "zeit")),
    *(("datum", "tijd"), ("fecha", "hora"), ("data", "ora"), ("data", "hora")),
)
# What a log may say of an item.
FEATURES = ("title", "category", "brand")

_TYPES = {
    "view": "viewed pv click detail_view product_view item_view view_product",
    "cart": "addtocart add_cart cart_add basket add_to_basket",
    "uncart": "cart_remove remove_from_basket",
    "wishlist": "fav favorite favourite",
    "purchase": "transaction buy bought purchased order ordered sale",
    REFUND: "return returned refund refunded order_refunded cancel cancelled canceled cancellation",
}
TYPES = TYPE_NAMES | {name: ours for ours, names in _TYPES.items() for name in _names(names)}
# A column whose name holds one of these may well hold types.
TYPE_WORDS = _names("event action behavior behaviour activity interaction")
# A table with no type column may have these, and still be read as purchases.
NOT_TYPES = _names("rating rating:float event_value impression country")

# An order with one of these as its status was not a sale.
# WooCommerce writes them in the shop's language.
UNSOLD = _names("""
    cancelled canceled refunded returned return voided void failed expired declined trash
    storniert abgebrochen rückerstattet erstattet fehlgeschlagen annulée remboursée échouée
    cancelado reembolsado fallido annullato rimborsato fallito geannuleerd terugbetaald mislukt
""")
# Nor is one of these a sale yet. A plain `pending` may be a sale that is paid on delivery.
UNPAID = (
    *("pending payment", "wc pending", "awaiting payment", "unpaid", "incomplete"),
    *("draft", "checkout draft", "wc checkout draft", "zahlung ausstehend", "attente paiement"),
    *("pendiente de pago", "in attesa di pagamento", "wachtend op betaling"),
)
GA4_PLACEHOLDERS = ["(not set)", "(none)", "(other)", "(data deleted)"]
# What tags send in place of an item. An id such as 0 is an item's.
NO_ITEM = [*GA4_PLACEHOLDERS, "undefined", "[object Object]"]


def other_half(column: str) -> list[str]:
    """The possible names of a date column's time column, or the reverse, as `letters`."""
    pairs = [way for pair in _DATE_AND_TIME for way in (pair, pair[::-1])]
    return [
        name
        for one, other in pairs
        if one in column
        for name in (column.replace(one, other), other)
    ]
