"""Stored placements and rules beside the settings, their limits, and changes made together."""

import pytest

from intently.core.errors import UserError
from intently.core.merchandising import Arm, Placement, Rule, Running
from intently.core.plan import Plans
from intently.storage.database.merchandising import (
    MAX_PLACEMENTS,
    MAX_RULES,
    changing,
    history,
    load_merchandising,
    undo,
)
from tests.support.storage import storage_at

pytestmark = pytest.mark.quick


def pin(**more):
    return Rule(action="pin", item_id="mug", **more)


def test_the_file_outranks_what_is_stored_and_may_lose_a_placement(tmp_path):
    with storage_at(tmp_path, placements={"old": {}}) as storage, changing(storage, "Ada") as new:
        new.placements["home"] = Placement(n=3)
        new.rules |= {"alone": pin(placements=["old"]), "both": pin(placements=["old", "cart"])}
        new.experiments["old"] = Running("e1", {"a": Arm(), "b": Arm(n=2)})
    with storage_at(tmp_path, placements={"home": {"n": 5}}) as storage:
        found = load_merchandising(storage)
    assert found.placements["home"].n == 5 and not Plans(found).splits
    assert not found.rules["alone"].enabled and found.rules["both"].placements == ["cart"]


@pytest.mark.parametrize(
    ("kind", "thing", "most", "message"),
    [
        ("rule", pin(), MAX_RULES, "at most 300 rules"),
        ("placement", Placement(), MAX_PLACEMENTS, "at most 100 placements"),
        ("rule", pin(when={"brand": ["x" * 1000] * 240}), 8, "2 MB"),
    ],
)
def test_a_shop_stores_only_so_much(tmp_path, kind, thing, most, message):
    with storage_at(tmp_path) as storage:
        with changing(storage, "Ada") as stored:
            stored.of(kind).update({f"n{number}": thing for number in range(most)})
        with pytest.raises(UserError, match=message), changing(storage, "Ada") as stored:
            stored.of(kind)["one more"] = thing
        assert len(getattr(load_merchandising(storage), f"{kind}s")) == most


def test_an_adoption_is_undone_whole_and_its_experiment_stays_stopped(tmp_path):
    with storage_at(tmp_path) as storage:
        with changing(storage, "Ada") as stored:
            stored.rules["r"] = pin(enabled=False)
            stored.experiments["cart"] = Running("e1", {"a": Arm(), "b": Arm(with_rules=["r"])})
        with changing(storage, "Ada") as stored:
            del stored.experiments["cart"]
            stored.placements["cart"], stored.rules["r"] = Placement(base="cart", n=2), pin()
        with changing(storage, "Bo") as stored:
            undo(
                stored, next(one for one in history(stored.connection) if one.kind == "rule"), "Bo"
            )
        found = load_merchandising(storage)
    assert (found.placements, found.experiments, found.rules["r"].enabled) == ({}, {}, False)
