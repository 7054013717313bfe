"""The main job, on the Google Merchandise Store's log."""

import shutil

import polars as pl
import pytest

from tests.support.command import intently
from tests.support.servers import api_server
from tests.support.shop import event


@pytest.fixture(scope="module")
def trained(real_data, tmp_path_factory):
    data, merch = tmp_path_factory.mktemp("merch"), real_data / "merch"
    intently("train", merch / "events.csv", "--catalog", merch / "catalog.csv", "--data", data)
    return data


def test_lists_follow_the_session_and_know_the_logs_customers(
    trained, real_data, tmp_path, store_env
):
    views = pl.read_csv(real_data / "merch" / "events.csv").filter(type="view")
    customer, last_viewed = views.select("visitor_id", "item_id").row(-1)
    with api_server(shutil.copytree(trained, tmp_path / "data"), env=store_env) as api:
        api.track(event("mugs", "view", "android-iconic-mug-gray"))
        reply = api.ask(visitor_id="mugs", strategy="bpr+fm", fields=["category", "brand"])
        assert (reply["items"][0]["category"], reply["items"][0]["brand"]) == (
            "Drinkware",
            "Android",
        )

        api.track(event("hats", "navigate", "Apparel > Hats"))
        reply = api.ask(visitor_id="hats", strategy="fch*", n=5, fields=["title"])
        assert reply["threshold"] == ["nav"]
        hats = [{"Hat", "Cap", "Beanie"} & set(item["title"].split()) for item in reply["items"]]
        assert all(hats[:3])

        assert api.ids(visitor_id=customer, strategy="recent", n=1) == [last_viewed]
        assert api.ids(visitor_id=customer, strategy="bpr") != api.ids(strategy="bpr")
