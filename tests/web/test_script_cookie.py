"""The visitor's cookie, in a shop that adds, changes or removes its cookie domain."""

import pytest

from tests.support.servers import PUBLIC
from tests.web.tab import CONSENT, Tab, view

WWW, WIDE, NARROW = "www.eu.shop.localhost", "shop.localhost", "eu.shop.localhost"
CHANGES = [("", WIDE), (WIDE, ""), (NARROW, WIDE), (WIDE, NARROW)]


def visit(tab, domain, *calls, host=WWW):
    tab.host, tab.attributes = host, f'data-key="{PUBLIC}" data-cookie-domain="{domain}"'
    tab.open("", *calls)
    return tab.run("Intently.visitorId()")


def jar(tab):
    return [(cookie["domain"], cookie["value"]) for cookie in tab.page.context.cookies()]


@pytest.mark.parametrize(("before", "after"), CHANGES)
def test_withdrawal_clears_the_earlier_cookie_too(tab, before, after):
    visitor = visit(tab, before, CONSENT)
    assert visit(tab, after) == visitor
    tab.run("Intently.consent(false); Intently.track('view', {item_id: 'hat-1'})")
    assert (jar(tab), tab.events()) == ([], [])


@pytest.mark.parametrize(("before", "after"), CHANGES)
def test_a_reset_leaves_one_cookie_and_no_history(tab, before, after):
    old = visit(tab, before, CONSENT, view("hat-1"))
    assert tab.viewed() == ["hat-1"]
    new = visit(tab, after, ["reset"])
    assert new != old
    assert (jar(tab), tab.viewed()) == ([(f".{after}" if after else WWW, new)], [])


@pytest.mark.parametrize("host", [WWW, WIDE])
def test_an_earlier_visitor_is_shared_so_that_another_subdomain_can_withdraw(tab, host):
    visitor = visit(tab, "", CONSENT, host=host)
    visit(tab, ".Shop.localhost", host=host)
    assert jar(tab) == [(f".{WIDE}", visitor)]
    visit(tab, WIDE, ["consent", False], host=f"blog.{WIDE}")
    assert visit(tab, WIDE, host=host) is None


def test_of_two_cookies_the_shared_one_is_kept(tab):
    visit(tab, "", CONSENT)
    shared = visit(tab, WIDE, CONSENT, host=f"blog.{WIDE}")
    assert visit(tab, WIDE) == shared
    assert jar(tab) == [(f".{WIDE}", shared)]


def test_the_domain_may_be_in_the_scripts_address(tab):
    tab.host, tab.query, tab.attributes = WWW, f"?key={PUBLIC}&cookie-domain={WIDE}", ""
    tab.open("", CONSENT)
    assert jar(tab) == [(f".{WIDE}", tab.run("Intently.visitorId()"))]


def test_with_another_sites_domain_the_cookie_is_the_hosts_own(tab):
    visitor = visit(tab, "live.localhost", CONSENT)
    assert visit(tab, "live.localhost", CONSENT) == visitor
    assert jar(tab) == [(WWW, visitor)]
    visit(tab, "live.localhost", ["consent", False])
    assert jar(tab) == []


def test_what_one_tab_does_after_a_withdrawal_in_another_is_never_sent(tab, api, site):
    other = Tab(tab.page.context, api, site)
    tab.open("", CONSENT)
    other.open("", ["consent", False])
    tab.run("Intently.track('view', {item_id: 'hat-1'})")
    other.run("Intently.consent(true)")
    tab.run("Intently.track('view', {item_id: 'hat-2'})")
    assert tab.viewed() == ["hat-2"]
