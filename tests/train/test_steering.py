"""One client of the public key cannot steer what the shop shows to everyone else."""

from itertools import count, islice

import narwhals as nw
import numpy as np
import polars as pl
import pytest

from intently.clock import now
from intently.core.clients import CRAWLER, MAX_REPEATS, MAX_SESSIONS, MAX_VISITORS, client_id
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.offline.archive import page_events
from intently.offline.archive.archive import Archive
from intently.offline.archive.table import EVENTS
from intently.offline.checks.run import unlisted_proxy
from intently.offline.train.log import log_end
from tests.support.command import intently
from tests.support.servers import AS_PUBLIC, api_server, wait_for
from tests.support.shop import START, event
from tests.support.storage import storage_at

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def from_client(address, events, day=0):
    time = START + day * DAY
    client = client_id(time, address.to_bytes(3))
    return [Event(**one).record(time + row * SECOND, client) for row, one in enumerate(events)]


def counted(data, records):
    with storage_at(data) as storage:
        archive = Archive(storage)
        with archive.writing() as change:
            change.add_live(change.positioned(pl.DataFrame(records, schema=EVENTS)))
        uncounted = page_events.uncounted(archive)
        return archive.scan().filter(~pl.col("key").is_in(uncounted.implode()))


@pytest.mark.parametrize(
    ("events", "left"),
    [
        ([event(f"v{n}", "view", f"i{n}") for n in range(50)], MAX_VISITORS),
        ([event("v", "view", f"i{n}", session_id=f"s{n}") for n in range(50)], MAX_SESSIONS),
        ([event("v", "view", "i") for _ in range(50)], MAX_REPEATS),
        ([event(f"v{n % 3}", "view", f"i{n}") for n in range(200)], 200),
    ],
)
def test_a_client_adds_a_few_visitors_worth_however_it_names_them(tmp_path, events, left):
    assert len(counted(tmp_path, from_client(1, events)).collect()) == left


def test_an_address_with_most_visitors_for_three_days_is_named_and_spared(tmp_path):
    def days(*which):
        visits = [event(f"v{n}", "view", "i") for n in range(20)]
        return [one for day in which for one in from_client(day + 1, visits, day)]

    broken, in_a_row = (
        counted(tmp_path / "a", days(0, 1, 3)),
        counted(tmp_path / "b", days(0, 1, 2)),
    )
    assert (len(broken.collect()), len(in_a_row.collect())) == (3 * MAX_VISITORS, 60)
    findings = [unlisted_proxy(nw.from_native(one)).status for one in (broken, in_a_row)]
    assert findings == ["ok", "warning"]


def test_a_few_sessions_after_a_long_silence_or_from_the_future_do_not_age_the_log():
    busy = START + np.arange(1000) * (DAY // 100)
    assert log_end(busy) == busy[-1]
    assert log_end(np.append(busy, busy[-1] + 300 * DAY + np.arange(3))) == busy[-1]
    assert log_end(np.append(busy, now() + 365 * DAY + np.arange(500))) == busy[-1]
    assert log_end(reopened := np.append(busy, busy + 300 * DAY)) == reopened[-1]


def test_floods_on_a_real_log_move_no_one_elses_list(real_data, tmp_path):
    log, data = tmp_path / "events.csv", tmp_path / "data"
    with (real_data / "merch" / "events.csv").open() as whole:
        log.write_text("".join(islice(whole, 50_001)))
    intently("train", log, "--catalog", real_data / "merch" / "catalog.csv", "--data", data)
    visitors = (f"anon_{number:032x}" for number in count(1))
    with api_server(data) as api:

        def lists():
            return {
                (placement, strategy): api.ids(
                    placement=placement, strategy=strategy, n=3, item_ids=[top]
                )
                for placement, strategy in [
                    *((name, None) for name in ("similar", "bought_together", "for_you")),
                    ("trending", None),
                    ("for_you", "poprank"),
                ]
            }

        def send(type_, headers):
            visitor = next(visitors)
            order = {"order_id": visitor} if type_ == "purchase" else {}
            events = [event(visitor, type_, item, **order) for item in (top, obscure)]
            api.post("/v1/events", json=events, headers=AS_PUBLIC | headers).raise_for_status()
            return visitor

        ranked = api.ids(strategy="poprank", n=200)
        top, obscure, first = ranked[0], ranked[-1], api.ask()["snapshot"]
        assert not any(obscure in found for found in lists().values())
        for _ in range(50):
            send("purchase", {"X-Forwarded-For": "192.0.2.1"})
        for _ in range(500):
            last = send("view", {"X-Forwarded-For": "192.0.2.1"})
        for number in range(200):
            send("view", {"X-Forwarded-For": f"198.51.100.{number}", "User-Agent": GOOGLEBOT})
        assert api.ids(placement="recently_viewed", visitor_id=last) == [obscure, top]

        trained = intently("train", "--data", data)
        wait_for(lambda: api.ask()["snapshot"] != first)
        assert not any(obscure in found for found in lists().values())
    assert f"only their own lists: {2 * (750 - MAX_VISITORS):,}." in trained.stderr

    with storage_at(data) as storage:
        stored = Archive(storage).scan().drop_nulls("client").collect()
    assert stored["client"].n_unique() == 2 and CRAWLER in stored["client"]
    assert not any(b"192.0.2.1" in file.read_bytes() for file in data.rglob("*") if file.is_file())
    for file in data.glob("store.db*"):  # now only the snapshot remembers them
        file.unlink()
    with api_server(data) as api:
        assert api.ids(placement="recently_viewed", visitor_id=last) == [obscure, top]
