"""What a draft would have cost or gained, on logs whose answer is known."""

import polars as pl
import pytest

from intently.app.jobs.draft import DraftRequest, Side
from intently.core.merchandising import Placement, Rule
from intently.offline.cases.history import NoCases
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.replay.draft import replay_draft
from intently.offline.replay.draft_verdict import Paired, judged
from tests.support.shop import QUICK, event
from tests.support.storage import storage_at

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def storage(tmp_path_factory):
    """Everyone views a bottle and buys it. The later visitors add a cleaner, and others a teat."""
    folder, events = tmp_path_factory.mktemp("shop"), []
    for number in range(200):
        extra = "cleaner" if number >= 170 else "teat"
        steps = [("view", "bottle"), ("purchase", "bottle"), ("purchase", extra)]
        for step, (type_, item) in enumerate(steps):
            time = 1_700_000_000 + 100 * number + step
            events.append(event(f"v{number}", type_, item, timestamp=time))
    items = [{"item_id": name, "category": name} for name in ("bottle", "teat", "cleaner")]
    pl.DataFrame(events).write_csv(folder / "events.csv")
    pl.DataFrame(items).write_csv(folder / "items.csv")
    with storage_at(folder / "data", training=QUICK) as storage:
        import_files(storage, [folder / "events.csv"], folder / "items.csv", silent)
        yield storage


def replayed(storage, base, **rule):
    current, draft = (
        Side(name=base, placement=Placement(base=base, n=1), rules=rules)
        for rules in ({}, {"new": Rule(**rule)} if rule else {})
    )
    return replay_draft(storage, DraftRequest(current=current, draft=draft))


@pytest.mark.parametrize("base", ["bought_together", "cart", "trending"])
def test_a_pin_on_a_bottles_page_gains_the_rest_of_the_order(storage, base):
    found = replayed(storage, base, action="pin", item_id="cleaner", when={"category": "bottle"})
    assert (found.cases, found.current, found.draft, found.interval) == (29, 0, 1, (1, 1))
    assert "a gain of 100.0 points" in found.sentence and "chance" not in found.sentence


def test_excluding_the_best_seller_costs_its_share_and_no_draft_costs_nothing(storage):
    found = replayed(storage, "trending", action="exclude", filter={"item_id": "bottle"})
    assert (found.current, found.difference) == (0.5, -0.5) and "a cost of 50.0" in found.sentence
    assert replayed(storage, "trending").sentence.startswith("The draft changes none of 58")


def test_a_log_without_fitting_cases_says_so(storage):
    with pytest.raises(NoCases, match="after a search"):
        replayed(storage, "search")


def test_one_visitors_many_cases_are_no_proof():
    others = [Paired(f"v{number}", 0.5, 0.5, False) for number in range(100)]
    found = judged([*others, *[Paired("keen", 0, 1, True)] * 50], "what people bought")
    assert found.difference == pytest.approx(1 / 3) and found.interval[0] == 0
    assert found.sentence.endswith("which may be chance.")
    assert judged(others[:5], "what people bought").interval is None
