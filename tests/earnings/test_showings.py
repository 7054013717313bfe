"""How often each item was listed, as a snapshot records it."""

from intently.core.clients import MAX_LISTS
from intently.core.fields import DAY
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.offline.train.showings import count_showings
from intently.storage.snapshots import Snapshots


def trained_showings(books):
    models = Snapshots(books.storage).load(train_and_publish(books.storage, silent)[0]).models
    if models.showings is None:
        return None
    return {models.catalog.ids[row]: count for row, count in enumerate(models.showings.tolist())}


def test_a_snapshot_counts_the_lists_that_held_each_item(books):
    assert trained_showings(books) is None
    books.ask(exclude=["bag"])
    books.ask(candidates=["mug", "not in the catalog"])
    books.ask(exclude=["bag", "hat", "mug"])
    books.settle()
    assert trained_showings(books) == {"mug": 2, "hat": 1, "bag": 0}


def test_only_the_latest_lists_count_and_none_past_a_clients_allowance(books):
    for _ in range(MAX_LISTS + 5):
        books.ask(candidates=["mug"], strategy="poprank")
    books.settle()
    books.time += DAY
    books.ask(candidates=["bag"])
    books.settle()
    database = books.storage.database
    assert count_showings(database, ["mug", "bag"]).tolist() == [MAX_LISTS, 1]
    assert count_showings(database, ["mug", "bag"], latest=3).tolist() == [2, 1]
    assert count_showings(database, []).tolist() == []
