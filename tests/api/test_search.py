"""Searches as pages send them: with the public key, and with whatever was typed."""

import json

import pytest

from tests.support.servers import AS_PUBLIC

HATS = {f"hat-{number}" for number in range(6)}


def search(api, query):
    body = json.dumps({"placement": "search", "query": query, "explain": True})
    return api.post("/v1/recommendations", content=body, headers=AS_PUBLIC)


@pytest.mark.parametrize(
    "query", ["hats", "🎩 hat", "\u202eقبعة hat", "hat\x00\n", "<b>{}%s' hat", "hat" + " z" * 498]
)
def test_the_public_key_may_search_and_the_query_comes_back_as_text(api, query):
    items = search(api, query).raise_for_status().json()["items"]
    assert {one["item_id"] for one in items} == HATS
    assert items[0]["reason"]["details"] == [query.strip()]


@pytest.mark.parametrize("query", ["", " ", "🎩", "قبعة", "ﷺ" * 1000, "\u0301"])
def test_a_query_that_matches_nothing_gets_an_empty_list(api, query):
    assert search(api, query).raise_for_status().json()["items"] == []


@pytest.mark.parametrize(
    ("query", "field"),
    [("h" * 1001, "query"), (None, "query"), (["hat"], "query"), ("hat \ud83c", "body")],
    ids=["too long", "missing", "a list", "half an emoji"],
)
def test_what_is_no_query_is_refused(api, query, field):
    refusal = search(api, query)
    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, field)


def test_few_matches_are_not_counted_as_a_short_list(api):
    search(api, "hat").raise_for_status()
    assert 'short_lists_total{placement="search"}' not in api.get("/metrics").text
