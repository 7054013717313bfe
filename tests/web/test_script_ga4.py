"""`Intently.listen`: GA4's events and Consent Mode, as gtag and Tag Manager push them."""

import json

import pytest

from tests.web.tab import CONSENT, login, strip, view

LISTEN = ["listen"]
GTAG = "window.dataLayer ??= []; function gtag() { dataLayer.push(arguments) }"
# The part of Google's tag that holds consent. Tag Manager's templates write to it directly.
GOOGLE_TAG = """listeners = []; google_tag_data = {ics: {usedDefault: true, entries: %s,
    addListener: (signals, listener) => listeners.push(listener)}}; dataLayer.push({});"""

pytestmark = pytest.mark.filterwarnings("ignore::jwt.InsecureKeyLengthWarning")


def mode(command, analytics=None, **more):
    given = {"analytics_storage": analytics, **more} if analytics else more
    return f"gtag('consent', '{command}', {json.dumps(given)});"


def ga4_view(item_id):
    return f"gtag('event', 'view_item', {{items: [{{item_id: '{item_id}'}}]}});"


def open_with(tab, code, *calls, body=""):
    """The calls come after the page's own pushes, as when the script loads late."""
    tab.open(f"<script>{GTAG}; {code}; intentlyQueue.push(...{json.dumps(calls)})</script>{body}")


def sent(tab, *names):
    return [[event[name] for name in names if name in event] for event in tab.events()]


def test_a_data_layer_is_heard_past_and_future(tab):
    past = """dataLayer.push({ecommerce: null},
          {event: "view_item", ecommerce: {items: [{item_id: "hat-1"}]}});
        gtag("js", new Date());
        gtag("event", "search", {search_term: "red hat"})"""
    open_with(tab, past, CONSENT)
    length = tab.run(
        """Intently.listen(dataLayer); Intently.listen(dataLayer);
        gtag("event", "view_item_list", {item_list_name: "Hats"});
        gtag("event", "add_to_cart", {items: [{item_id: "hat-2", price: "", quantity: "2"}]});
        dataLayer.push(null, {event: "purchase", ecommerce: {transaction_id: 7,
          items: [{item_id: "hat-2"}, null, {price: 3}, {item_id: "hat-3"}]}});
        dataLayer.push({ecommerce: {items: [{item_id: "hat-4"}]}}, {event: "add_to_wishlist"},
          {event: "add_to_cart"})"""
    )
    assert length == 11
    assert sent(tab, "type", "item_id", "value", "order_id", "quantity", "price") == [
        ["view", "hat-1"],
        ["search", "red hat"],
        ["navigate", "Hats"],
        ["cart", "hat-2", 2],
        ["purchase", "hat-2", 7],
        ["purchase", "hat-3", 7],
        ["wishlist", "hat-4"],
    ]
    assert tab.run("sessionStorage.length") == 0


@pytest.mark.parametrize("no_id", [{}, {"item_id": ""}, {"item_id": "(not set)"}])
def test_an_item_without_an_id_goes_by_its_name(tab, api, no_id):
    api.put("/v1/items", json=[{"item_id": "cup", "aliases": ["Tin cup"]}]).raise_for_status()
    items = json.dumps([{"item_name": "Tin cup", **no_id}])
    open_with(tab, f"gtag('event', 'view_item', {{items: {items}}})", CONSENT, LISTEN)
    assert tab.viewed() == ["cup"]


def test_orders_with_a_placeholder_for_an_id_all_count(tab):
    open_with(tab, "", CONSENT, LISTEN)
    with tab.page.expect_response("**/v1/events*") as reply:
        tab.run(
            """["(not set)", "(not set)", "undefined", "undefined", 0]
              .forEach((transaction_id, n) =>
              gtag("event", "purchase",
                {transaction_id, items: [{item_id: "hat-1", quantity: n + 1}]}))"""
        )
    assert reply.value.json() == {"accepted": 5, "duplicates": 0}
    assert sent(tab, "order_id") == [[]] * 5


def test_a_purchase_carries_its_currency_if_that_is_a_code(tab):
    code = """const buy = (transaction_id, currency, item) => gtag("event", "purchase",
          {transaction_id, currency, items: [{item_id: "hat-1", ...item}]});
        buy("a"); buy("b", "usd"); buy("c", "€"); buy("d", null, {currency: "GBP"});
        gtag("set", {currency: "CHF"}); buy("e");
        gtag("config", "G-1", {currency: "SEK"}); gtag("config", "G-2"); buy("f")"""
    with tab.page.expect_response("**/v1/events*") as reply:
        open_with(tab, code, CONSENT, LISTEN)
    assert reply.value.json()["accepted"] == 6
    assert sent(tab, "currency") == [[], ["USD"], [], ["GBP"], ["CHF"], ["SEK"]]


@pytest.mark.parametrize("calls", [(CONSENT, LISTEN), (LISTEN, CONSENT)])
@pytest.mark.parametrize(
    "refusal",
    [mode("update", "denied"), mode("update", "granted", personalization_storage="denied")],
)
def test_a_refusal_from_before_the_script_loaded_covers_the_whole_page(tab, calls, refusal):
    open_with(tab, ga4_view("hat-1") + refusal + ga4_view("hat-2"), view("hat-3"), *calls)
    assert (tab.events(), tab.stored()) == ([], "")


def test_a_refusal_clears_the_visitor_and_a_new_grant_starts_afresh(tab):
    open_with(tab, ga4_view("hat-1"), CONSENT, LISTEN, body=strip("seen", "recently_viewed"))
    assert tab.cards("seen", 1) == ["hat-1"]
    tab.run(mode("update", "denied") + ga4_view("hat-2"))
    assert (tab.cards("seen", 0), tab.stored()) == ([], "")
    tab.run(mode("update", "granted") + ga4_view("hat-3"))
    assert tab.viewed() == ["hat-3"]


def test_a_default_denial_holds_events_back_and_keeps_a_returning_visitor(tab, api):
    api.track({"type": "view", "visitor_id": "laptop", "user_id": "lin", "item_id": "bag-1"})
    tab.open("", CONSENT)
    cookie = tab.stored()
    tab.requests.clear()
    code = mode("default", "denied", personalization_storage="denied") + ga4_view("hat-1")
    open_with(tab, code, login("lin"), LISTEN, body=strip("seen", "recently_viewed"))
    assert (tab.events(), tab.stored()) == ([], cookie)
    assert not any({"visitor_id", "user_token"} & set(one) for one in tab.bodies("recommendations"))
    tab.run(mode("update", "granted"))
    assert tab.cards("seen", 2) == ["hat-1", "bag-1"]
    assert tab.stored() == cookie


def test_a_grant_alone_starts_no_tracking_and_other_signals_stop_none(tab):
    open_with(tab, mode("update", "granted", ad_storage="denied") + ga4_view("hat-1"), LISTEN)
    assert (tab.events(), tab.stored()) == ([], "")
    tab.run("Intently.consent(true)")
    assert tab.viewed() == ["hat-1"]


def test_a_regions_denial_counts_until_googles_tag_says_that_it_does_not_apply(tab):
    code = mode("default", "denied", region=["ES", "US-AK"]) + mode("default", "granted")
    open_with(tab, code + ga4_view("hat-1"), CONSENT, LISTEN)
    assert tab.events() == []
    tab.run(GOOGLE_TAG % "{analytics_storage: {default: true}}")
    assert tab.viewed() == ["hat-1"]


def test_a_banner_that_bypasses_the_data_layer_is_obeyed(tab):
    answer = """(granted) => {
        google_tag_data.ics.entries.analytics_storage.update = granted;
        listeners.forEach((listener) => listener()) }"""
    code = GOOGLE_TAG % "{analytics_storage: {default: false}}" + ga4_view("hat-1")
    open_with(tab, code, CONSENT, LISTEN)
    assert tab.events() == []
    tab.run(answer, True)
    assert tab.viewed() == ["hat-1"]
    tab.run(answer, False)
    assert tab.stored() == ""
