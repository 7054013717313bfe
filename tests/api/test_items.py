"""The live catalog, written through one process and read through another."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.storage.database.catalog import CatalogDatabase
from tests.support.servers import AS_PUBLIC, api_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import install
from tests.support.storage import storage_at


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    data = tmp_path_factory.mktemp("live")
    install(data)
    with api_server(data) as writer, api_server(data) as reader:
        yield writer, reader, data


def put_sizes(api, product):
    sizes = [{"item_id": f"{product}/{size}", "group_id": product, "size": size} for size in "ML"]
    assert api.put("/v1/items", json=sizes).json() == {"items": 2, "changed": 2}


def test_a_change_holds_for_the_next_list_of_another_process(shop):
    writer, reader, _ = shop
    writer.put("/v1/items", json=[{"item_id": "new/1", "title": "New", "price": 900, "tag": "x"}])
    dear = {"filter": {"price": {"min": 500}}}
    assert reader.ids(**dear) == ["new/1"]
    patched = writer.patch("/v1/items/new/1", json={"price": 5, "tag": None}).json()
    assert patched == {"item_id": "new/1", "title": "New", "price": 5}
    assert reader.get("/v1/items/new%2F1").json() == patched
    assert reader.ids(**dear) == []


def test_the_public_key_sees_a_sale_once_it_begins(shop):
    writer, reader, _ = shop
    item = {"item_id": "jug", "price": 20, "sale_price": 15, "sale_starts": "2999-01-01"}
    writer.put("/v1/items", json=[item | {"currency": "eur"}]).raise_for_status()

    def shown(**more):
        query = {"candidates": ["jug"], "fields": ["price", "regular_price", "currency"], **more}
        items = reader.post("/v1/recommendations", json=query, headers=AS_PUBLIC).json()["items"]
        return [(one["price"], one["regular_price"], one["currency"]) for one in items]

    assert shown() == [(20, None, "EUR")]
    assert shown(filter={"price": {"max": 16}}) == []
    assert reader.get("/v1/items/jug").json()["sale_starts"] == "2999-01-01T00:00:00+00:00"
    writer.patch("/v1/items/jug", json={"sale_starts": None}).raise_for_status()
    assert shown() == shown(filter={"price": {"max": 16}}) == [(15, 20, "EUR")]


def test_a_product_is_available_while_any_variant_is(shop):
    writer, reader, _ = shop
    put_sizes(writer, "tee")
    for size, offered in (("M", True), ("L", False)):
        writer.patch(f"/v1/items/tee/{size}", json={"available": False}).raise_for_status()
        assert ("tee" in reader.ids(n=200)) is offered


def test_buying_one_size_does_not_get_another_offered(shop):
    writer, reader, _ = shop
    put_sizes(writer, "coat")
    assert "coat" in reader.ids(visitor_id="buyer", n=200)
    writer.track(event("buyer", "purchase", "coat/M"))
    assert not [one for one in reader.ids(visitor_id="buyer", n=200) if one.startswith("coat")]


def test_deleting_a_product_deletes_its_variants(shop):
    writer, reader, _ = shop
    put_sizes(writer, "sock")
    assert "sock" in reader.ids(n=200)
    assert writer.delete("/v1/items/sock").status_code == 204
    assert reader.get("/v1/items/sock/M").status_code == 404
    assert reader.ids(candidates=["sock", "sock/M", "hat-1"]) == ["hat-1"]


def test_a_deleted_item_stays_out_through_training_and_rollback_until_it_is_put(shop):
    writer, reader, data = shop
    first = reader.ask()["snapshot"]
    assert "mug-0" in reader.ids(n=200)
    writer.delete("/v1/items/mug-0").raise_for_status()
    assert "mug-0" not in reader.ids(n=200)
    with storage_at(data) as storage:
        second = train_and_publish(storage, silent)[0]
    for snapshot in (second, first):
        writer.post(f"/v1/snapshots/{snapshot}/promote").raise_for_status()
        wait_for(lambda snapshot=snapshot: reader.ask()["snapshot"] == snapshot)
        assert "mug-0" not in reader.ids(n=200) + reader.ids(candidates=["mug-0"])
    writer.put("/v1/items", json=[{"item_id": "mug-0"}])
    assert "mug-0" in reader.ids(n=200)


def test_lists_go_on_while_a_change_waits_for_an_import(shop):
    writer, _, data = shop
    with ThreadPoolExecutor() as pool, storage_at(data) as storage:
        with CatalogDatabase(storage).writing():
            change = pool.submit(writer.patch, "/v1/items/hat-0", json={"price": 1})
            assert all(writer.ids() for _ in range(20))
            assert not change.done()
        assert change.result().json()["price"] == 1


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("PUT", "", [{"item_id": "fine"}, {"item_id": "bad", "price": -1}], 422),
        ("PUT", "", [{"item_id": "fine", "group_id": "b"}, {"item_id": "b", "group_id": "c"}], 422),
        ("PUT", "", {"item_id": "fine"}, 422),
        ("PATCH", "/fine", {"price": 1}, 404),
        ("PATCH", "/hat-1", {"item_id": "fine"}, 422),
        ("PATCH", "/hat-1", {"size": {"eu": 40}}, 422),
        ("PATCH", "/hat-1", {"currency": "euros"}, 422),
        ("PATCH", "/hat-1", {"sale_ends": "next week"}, 422),
        ("PATCH", "/hat-1", {"available": ""}, 422),
        ("DELETE", "/fine", None, 404),
        ("DELETE", "/", None, 422),
        ("GET", "/%00", None, 422),
    ],
)
def test_a_bad_change_is_refused_whole(api, method, path, body, status):
    assert api.request(method, f"/v1/items{path}", json=body).status_code == status
    assert api.get("/v1/items/fine").status_code == 404


@pytest.mark.parametrize("method", ["PUT", "GET", "PATCH", "DELETE"])
def test_the_catalog_needs_the_secret_key(api, method):
    path = "/v1/items" if method == "PUT" else "/v1/items/hat-1"
    assert api.request(method, path, headers=AS_PUBLIC).status_code == 403
