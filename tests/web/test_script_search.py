"""A strip with a query, in Chromium."""

from playwright.sync_api import expect

from tests.web.tab import CONSENT, strip

HATS = {f"hat-{number}" for number in range(6)}


def type_query(tab, text):
    tab.run(f"document.getElementById('found').setAttribute('query', {text})")


def test_a_strip_follows_its_query_and_gives_way_to_no_other_strip(tab):
    hats = strip("hats", "trending", 6, """filter='{"category": "hat"}'""")
    tab.open(hats + strip("found", "search", 10, "explain"))
    tab.cards("hats", 6)
    expect(tab.page.locator("#found")).to_be_hidden()
    assert [body["placement"] for body in tab.bodies("recommendations")] == ["trending"]

    type_query(tab, "'<img src=x> hats'")
    assert set(tab.cards("found", 6)) == HATS
    expect(tab.page.locator("#found [part=reason]").first).to_contain_text("<img src=x> hats")
    type_query(tab, "'xylophone'")
    expect(tab.page.locator("#found")).to_be_hidden()


def test_markup_with_a_query_needs_no_placement_and_has_pages(tab):
    tab.open('<intently-recommendations id="found" query="hat" n="4"></intently-recommendations>')
    tab.cards("found", 4)
    assert tab.run("document.getElementById('found').more()") == 2
    assert set(tab.cards("found", 6)) == HATS


def test_half_an_emoji_or_a_very_long_query_loses_neither_the_list_nor_events(tab):
    tab.open("", CONSENT)
    tab.page.wait_for_function("window.Intently")
    tab.run("""Intently.track('search', {value: 'hat 🎩'.slice(0, 5)});
        Intently.track('view', {item_id: 'mug-1'})""")
    for query in ("'hat 🎩'.slice(0, 5)", "'hat ' + 'x' + '🎩'.repeat(5000)"):
        reply = tab.run(f"Intently.recommend({{query: {query}}})")
        assert {one["item_id"] for one in reply["items"]} == HATS
    assert tab.viewed() == ["mug-1"]
