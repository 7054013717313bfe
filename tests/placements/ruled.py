"""Short ways to give a shop named rules."""

from intently.core.merchandising import Arm, Merchandising, Placement, Rule, Running
from intently.core.plan import Plans


def exclude(conditions, **more):
    return {"action": "exclude", "filter": conditions, **more}


def boost(conditions, factor, **more):
    return {"action": "boost", "filter": conditions, "factor": factor, **more}


def pin(item_id, position=1, **more):
    return {"action": "pin", "item_id": item_id, "position": position, **more}


def reserve(conditions, places, **more):
    return {"action": "reserve", "filter": conditions, "places": places, **more}


def at_most(attribute, places, **more):
    return {"action": "at_most", "attribute": attribute, "places": places, **more}


def plans_of(placements=None, experiments=None, zone="UTC", **rules):
    return Plans(
        Merchandising(
            {name: Placement(**one) for name, one in (placements or {}).items()},
            {name: Rule(**one).zoned(zone) for name, one in rules.items()},
            {
                name: Running(id_, {arm: Arm(**one) for arm, one in arms.items()})
                for name, (id_, arms) in (experiments or {}).items()
            },
        )
    )


def ruled(shop, placements=None, **rules):
    """The shop, serving these placements and rules and no others."""
    shop.engine.state = shop.engine.state.with_plans(plans_of(placements, **rules)).prepared()
    return shop
