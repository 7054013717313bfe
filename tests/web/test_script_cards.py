"""Sales, Add to cart, the carousel and the shop's own template."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.tab import CONSENT, strip

MARKUP = '"><img src=x onerror="window.ran = true"> {price}'
ITEMS = [
    {"item_id": "jug & co", "title": "Jug", "price": 1250, "sale_price": 1000, "brand": "Acme"},
    {"item_id": "tee-s", "group_id": "tee", "title": "Tee", "price": 18, "regular_price": 18},
    {"item_id": "odd", "title": MARKUP, "url": " JavaScript:ran=1", "image_url": "data:,x"},
]
JUG, TEE, ODD = (f"""filter='{{"item_id": "{one}"}}'""" for one in ("jug & co", "tee", "odd"))
WOO = 'add-to-cart="?add-to-cart={item_id}"'
THEME = """<style>ul.products::before { content: " "; display: table }
    ul.products li.product { float: left; width: 22%; color: rgb(0, 0, 255) }</style>"""


@pytest.fixture(scope="module", autouse=True)
def stocked(api):
    api.put("/v1/items", json=ITEMS).raise_for_status()


def holding(markup, *given):
    return strip(*given).replace("</", f"{markup}</")


def opened(tab, body):
    """The id of the page's one list."""
    with tab.page.expect_response("**/v1/recommendations*") as answered:
        tab.open(body, CONSENT)
    return answered.value.json()["recommendation_id"]


def credited(tab):
    events = {one["event_id"]: one for one in tab.events()}.values()
    return [(one["type"], one["item_id"], one.get("recommendation_id")) for one in events]


def test_a_reduced_item_has_a_badge_and_its_old_price_in_the_pages_language(tab):
    tab.open(strip("sale", "on_sale") + strip("tee", "trending", more=TEE))
    sale = tab.page.locator("#sale")
    name = "Jug Sale Was €1,250.00, now €1,000.00"
    expect(sale.get_by_role("link", name=name, exact=True)).to_be_visible()
    expect(sale.locator("del")).to_have_text("€1,250.00")
    expect(sale.locator("del")).to_have_css("text-decoration-line", "line-through")
    expect(tab.page.locator("#tee li")).to_have_text("Tee€18.00")
    assert tab.page.locator("[part~=button]").count() == 0

    tab.query = "?text-add=Kaufen&add-to-cart=event"
    german = strip("sale", "on_sale", more='text-reduced="Statt {regular_price} nur {price}"')
    tab.open(f"<div lang=de_DE>{german}</div>")
    name = "Jug \N{MINUS SIGN}20 % Statt 1.250,00 € nur 1.000,00 €"
    expect(sale.get_by_role("link", name=name, exact=True)).to_be_visible()
    expect(sale.get_by_role("button", name="Kaufen: Jug")).to_have_text("Kaufen")


def test_an_address_adds_to_the_cart_and_is_credited_once(tab):
    page = tab.publish("/?p=12", strip("one", "on_sale", more=WOO), CONSENT)
    tab.publish("/?p=12&add-to-cart=jug+%26+co", "", ["track", "cart", {"item_id": "jug & co"}])
    with tab.page.expect_response("**/v1/recommendations*") as answered:
        tab.page.goto(page)
    list_id = answered.value.json()["recommendation_id"]
    add = tab.page.get_by_role("link", name="Add to cart: Jug")
    expect(add).to_have_attribute("rel", "nofollow")
    add.click()
    tab.page.wait_for_url(f"{page}&add-to-cart=jug+%26+co")
    tab.run("Intently.track('cart', {item_id: 'jug & co'})")  # another one, from elsewhere
    assert credited(tab)[-1] == ("cart", "jug & co", None)
    assert credited(tab)[:-1] == [("cart", "jug & co", list_id)]


@pytest.mark.parametrize("way", ['add-to-cart="event"', WOO])
def test_the_page_can_do_the_adding(tab, way):
    handler = """<script>addEventListener("intently:add-to-cart", (event) => {
        event.preventDefault();
        window.added = event.detail;
        Intently.track("cart", {item_id: added.item_id});
    })</script>"""
    list_id = opened(tab, handler + strip("one", "on_sale", more=way))
    tab.page.get_by_label("Add to cart: Jug").press("Enter")
    assert tab.run("[added.item_id, added.price, location.search]") == ["jug & co", 1000, ""]
    assert (credited(tab), tab.shown()) == ([("cart", "jug & co", list_id)], [list_id])


def test_a_product_with_variants_leads_to_its_page(tab):
    tab.publish("/p/tee", "", ["track", "view", {"item_id": "tee"}])
    list_id = opened(tab, strip("one", "trending", more=f"{TEE} {WOO}"))
    tab.page.get_by_role("link", name="Select options: Tee").click()
    tab.page.wait_for_url("**/p/tee")
    assert credited(tab) == [("view", "tee", list_id)]


@pytest.mark.parametrize(
    ("direction", "markup"),
    [
        ("ltr", ""),
        ("rtl", ""),
        ("ltr", '<template><a href="{url}">{title}</a></template>'),
        ("rtl", '<ul class=products><template><li class=product><a href="{url}">{title}</a>'),
    ],
    ids=["built in", "right to left", "template", "the theme's list"],
)
def test_a_carousel_turns_by_its_buttons_and_by_keyboard(tab, direction, markup):
    page, markup = tab.page, markup + "</template></ul>" * ("<ul" in markup)
    page.set_viewport_size({"width": 360, "height": 600})
    page.emulate_media(reduced_motion="reduce")
    carousel = holding(markup, "one", "trending", 5, "layout=carousel")
    tab.open(f"{THEME}<div dir={direction}>{carousel}</div>")
    cards = page.locator("[data-item-id]")
    previous, following = (page.get_by_label(f"{one} products") for one in ("Previous", "Next"))
    expect(following).to_be_visible()
    expect(previous).to_be_hidden()
    expect(cards.nth(1)).to_be_in_viewport(ratio=0.99)
    expect(cards.nth(3)).not_to_be_in_viewport()
    assert tab.run("document.documentElement.scrollWidth") == 360
    following.press("Enter")
    expect(cards.nth(2)).to_be_in_viewport(ratio=0.99)
    expect(cards.first).not_to_be_in_viewport()
    following.press("Enter")
    expect(following).to_be_disabled()
    expect(following).to_be_focused()
    cards.last.locator("a").press("Home")
    expect(cards.first).to_be_in_viewport(ratio=0.99)
    for _ in range(2):
        page.keyboard.press("ArrowRight" if direction == "ltr" else "ArrowLeft")
    expect(cards.nth(2).locator("a")).to_be_focused()
    expect(cards.nth(2)).to_be_in_viewport(ratio=0.99)

    track = page.locator("[data-intently-track]")
    expect(track).to_have_css("scroll-behavior", "auto")
    page.emulate_media(reduced_motion="no-preference")
    expect(track).to_have_css("scroll-behavior", "smooth")
    page.set_viewport_size({"width": 1400, "height": 600})
    expect(following).to_be_hidden()


def test_a_template_gets_the_themes_styles_and_is_credited(tab):
    markup = """<h2>Ours</h2><ul class="products"><template><li class="product">
        <a href="{url}" title="{title} by {brand}">{title}</a>
        <del data-if="on_sale">{regular_price}</del> {price} <i data-unless="on_sale">Full</i>
        <a data-add-to-cart data-product_id="{item_id}">Buy</a>
        <a data-if="has_variants" href="{url}">Choose</a></li></template></ul>"""
    both = """filter='{"item_id": ["jug & co", "tee"]}'"""
    tab.publish("/p/tee", "", ["track", "view", {"item_id": "tee"}])
    stay = (
        "<script>addEventListener('intently:add-to-cart', (one) => one.preventDefault())</script>"
    )
    list_id = opened(tab, THEME + stay + holding(markup, "one", "trending", 4, f"{both} {WOO}"))
    jug, tee = (tab.page.locator(f"ul.products > [data-item-id^={one}]") for one in ("jug", "tee"))
    expect(jug).to_have_text("Jug €1,250.00 €1,000.00 Buy")
    expect(tee).to_have_text("Tee €18.00 Full Choose")
    expect(jug).to_have_css("color", "rgb(0, 0, 255)")
    expect(jug.get_by_title("Jug by Acme")).to_be_visible()
    expect(jug.get_by_text("Buy")).to_have_attribute("href", re.compile(r"cart=jug\+%26\+co$"))
    expect(jug.get_by_text("Buy")).to_have_attribute("data-product_id", "jug & co")
    assert tab.shown() == [list_id]
    jug.get_by_text("Buy").click()
    tee.get_by_text("Choose").click()
    tab.page.wait_for_url("**/p/tee")
    assert credited(tab) == [("cart", "jug & co", list_id), ("view", "tee", list_id)]


def test_in_a_template_catalog_text_stays_text_and_reaches_no_code(tab):
    template = """<template id="card"><p title="{title}">{title}</p>
        <a href="{url}" onclick="{title}" style="color: {title}" data-bind="{title}">a</a>
        <a href="javascript:add('{item_id}')">b</a><a id="find" href="/find?q={title}">c</a>
        <img src="{image_url}" srcset="{image_url} 2x" data-src="{url}" onerror="{title}">
        <iframe srcdoc="{title}" src="/{item_id}"></iframe><form action="{url}"></form>
        <svg><a href="{url}"><set attributeName="href" to="{url}"/></a></svg>
        <script src="/{item_id}.js"></script><script>window.read = "{title}"</script>
        <style>p::after { content: "{title}" }</style></template>"""
    tab.open(template + strip("one", "trending", more=f"{ODD} template=card"))
    card = tab.page.locator("[data-item-id]")
    assert card.locator("p").text_content() == card.locator("p").get_attribute("title") == MARKUP
    attributes = card.locator("*").evaluate_all("all => all.flatMap((e) => e.getAttributeNames())")
    assert attributes == ["title", "id", "href", "attributeName"]
    assert tab.run("new URL(document.getElementById('find').href).searchParams.get('q')") == MARKUP
    assert tab.run("[window.ran, window.read]") == [None, "{title}"]
    assert '"{title}"' in card.locator("style").text_content()


def test_an_empty_list_leaves_nothing_on_the_page(tab):
    nothing = """heading=Picks layout=carousel filter='{"item_id": "none"}'"""
    markup = "<h2>Ours</h2><ul><template><li>{title}</li></template></ul>"
    style = "<style>intently-recommendations { display: grid; padding: 2em }</style>"
    strips = strip("plain", "trending", more=nothing) + holding(
        markup, "own", "on_sale", 4, nothing
    )
    tab.open(f"{style}<main>{strips}</main>{strip('last', 'trending', 1)}")
    tab.cards("last", 1)
    assert tab.page.locator("main").bounding_box()["height"] == 0
    assert tab.page.get_by_role("heading").count() == 0
