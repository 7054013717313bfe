import narwhals as nw
import polars as pl
import pytest

from intently.core.fields import SECOND
from intently.offline.train.ranker.examples import choose_visitors, events_around
from tests.support.shop import START, event, table

pytestmark = pytest.mark.quick


def test_many_visitors_are_sampled_from_those_inside_the_fold():
    events = nw.from_native(table([event(f"v{n:02}", "purchase", "x") for n in range(40)]).lazy())
    end = START + 20 * SECOND
    chosen = choose_visitors(events, end, 15, 0)["visitor_id"]
    assert chosen.n_unique() == 15
    assert chosen.max() < "v20"
    assert chosen.equals(choose_visitors(events, end, 15, 0)["visitor_id"])
    assert len(choose_visitors(events, end, 20, 0)) == 40


def test_a_visitors_events_come_with_those_of_their_other_devices():
    events = [
        event("phone", "view", "a"),
        event("phone", "purchase", "b", user_id="customer"),
        event("laptop", "view", "c"),
        event("laptop", "view", "d", user_id="customer"),
        event("customer", "purchase", "e"),
        event("other", "view", "f"),
    ]
    chosen = pl.DataFrame({"visitor_id": ["phone"]})
    found = events_around(nw.from_native(table(events).lazy()), chosen)
    assert sorted(found["item_id"]) == list("abcde")
