"""Lists of a shop with few events or none, and words that the log has never seen."""

import pytest

from intently.core.fields import DAY
from intently.core.snapshot.models import Models
from tests.auto.outfitter import ITEMS, RANGES, kinds, views, visits
from tests.support.shop import NOW, Shop, event

pytestmark = pytest.mark.quick

YOUNG = ["untrained", "no events", "ten visits"]


def opened(stage, items=ITEMS):
    shop = Shop(visits(10, days=1) if stage == "ten visits" else [], items)
    return shop.serve(Models.untrained()) if stage == "untrained" else shop


@pytest.fixture(params=[*YOUNG, "with a ranker"])
def shop(request):
    if request.param in YOUNG:
        return opened(request.param)
    return request.getfixturevalue("established")


def test_two_views_of_a_kind_bring_more_of_it(shop):
    for kind in RANGES:
        shop.send(*views(kind, f"{kind}-3", f"{kind}-7"))
        assert kinds(shop.ids(visitor_id=kind, max_seen=0, n=5)) == [kind] * 5
        assert kinds(shop.ids(visitor_id=kind)).count(kind) >= 8


@pytest.mark.parametrize("stage", YOUNG[:2])
@pytest.mark.parametrize("fields", [("title", "category"), ("title",)], ids="+".join)
def test_titles_are_enough_and_an_anonymous_list_is_varied(stage, fields):
    shop = opened(stage, [{name: one[name] for name in ("item_id", *fields)} for one in ITEMS])
    listed = shop.ids()
    assert len(set(kinds(listed))) >= 5
    assert len({one.partition("-")[2] for one in listed}) >= 3  # nor ten that are named Alpine
    assert listed != sorted(one["item_id"] for one in ITEMS)[:10]
    looked = views("me", "mug-3", "mug-7")
    assert kinds(shop.ids(visitor_id="me", events=looked, max_seen=0, n=3)) == ["mug"] * 3


@pytest.mark.parametrize(
    ("type_", "words", "kind"),
    [
        ("search", "backpack", "backpack"),
        ("search", "Mugs", "mug"),
        ("search", "a warm jaket", "jacket"),
        ("navigate", "Stationery", "notebook"),
        ("navigate", "Outdoors > Camping", "tent"),
        ("context", "sandals", "sandals"),
    ],
)
def test_words_steer_the_list_at_once(shop, type_, words, kind):
    anonymous = kinds(shop.ids()).count(kind)
    shop.send(event("me", type_, words))
    listed = kinds(shop.ids(visitor_id="me"))
    assert listed[0] == kind
    assert listed.count(kind) >= max(8 if type_ == "search" else 5, anonymous + 1)


def test_the_latest_search_leads_and_none_outlasts_its_session(shop):
    shop.send(event("me", "search", "tent"), time=NOW - 2)
    shop.send(event("me", "search", "candle"), time=NOW - 1)
    first = shop.ask(visitor_id="me", explain=True)["items"][0]
    assert (kinds([first["item_id"]]), first["reason"]["details"]) == (["candle"], ("candle",))
    assert shop.ids(visitor_id="me", time=NOW + DAY) == shop.ids(time=NOW + DAY)


def test_a_search_turns_a_visit_that_was_about_something_else(shop):
    shop.send(*views("me", "mug-0", "mug-1"), time=NOW - 1)
    shop.send(event("me", "search", "backpack"))
    assert kinds(shop.ids(visitor_id="me")).count("backpack") >= 4


def test_words_that_match_nothing_leave_the_list_alone(shop):
    shop.send(event("me", "search", "xylophone"))
    assert set(shop.ids(visitor_id="me")) == set(shop.ids())
