"""Small random shops and questions, with few enough values that scores often tie."""

from itertools import pairwise

from intently.core.fields import SECOND
from tests.strategies.brute_force import DOMAINS, WEIGHTS
from tests.support.shop import NOW, START, event

LOGGED = [f"i{number}" for number in range(18)] + ["007", "é/1", "Z"]
UNLOGGED = ["a-new", "i10b", "zz", "ü"]
ITEMS = [*LOGGED, *UNLOGGED, "b-live", "i3b", "zzz"]
VISITORS = [f"v{number}" for number in range(8)]
CUSTOMERS = ["c0", "c1", "c2"]
VALUES = {
    "navigate": ["Bags", "Hats", "Bags > Red", "red"],
    "search": ["red", "Red  BAG", "blue hat hat", "ÉTÉ\tbag"],
    "context": ["red", "For Her", "for her"],
}
MIXED = [*DOMAINS, "uncart", "cart", "purchase", *["view"] * 7]
LOGS = {
    "mixed": MIXED,
    "no purchases": [type_ for type_ in MIXED if type_ != "purchase"],
    "no views": [type_ for type_ in MIXED if type_ != "view"],
}


def some(rng, values, most, least=0):
    return rng.sample(list(values), rng.randint(least, most))


def item(rng, item_id):
    def feature(*values):
        return rng.choice([*values, *values, some(rng, [*values, ""], 3), "", None])

    return {
        "item_id": item_id,
        "category": feature("bags", "hats", "mugs", "red"),
        "brand": feature("Acme", "Bolt", "red"),
        "colour": feature("red", "blue"),
        "available": rng.random() > 0.15,
    }


def events(rng, visitors, types, items, sessions, end):
    """Sessions that end at `end`. Some have no id, some resume, and some log in half-way."""
    made, time = [], 0
    for number in range(sessions):
        visitor, ids = rng.choice(visitors), {}
        named = rng.choice([0, 0.7, 1])
        name = f"s{end}-{number - (rng.random() < 0.2) * 2}"
        time += rng.choice([5, 1799, 1800, 7200])
        for _ in range(rng.randint(1, 9)):
            if rng.random() < 0.06:
                ids = {"user_id": rng.choice(CUSTOMERS)}
            type_ = rng.choice(types)
            session = {"session_id": name} if rng.random() < named else {}
            thing = rng.choice(VALUES.get(type_, items))
            made.append(event(visitor, type_, thing, timestamp=time, **ids, **session))
            time += rng.randint(1, 9)
    return [one | {"timestamp": one["timestamp"] + end - time} for one in made]


def training_events(rng, types):
    return events(rng, VISITORS, types, LOGGED, rng.choice([3, 25, 80]), START // SECOND)


def live_events(rng, visitor):
    end = NOW // SECOND - rng.choice([0, 0, 0, 0, 1800])
    return events(rng, [visitor], MIXED, ITEMS, rng.randint(0, 5), end)


def options(rng, training):
    domains = some(rng, WEIGHTS, 6, least=2)
    cuts = [0, *sorted(some(rng, range(1, len(domains)), len(domains) - 1)), len(domains)]
    peer = rng.choice(training)
    choices = {
        "p": rng.randint(0, 4),
        "features": some(rng, ["category", "brand", "colour", "missing"], 3, least=1),
        "profile": "history",
        "k": rng.choice([1, 2, 5, 50]),
        "domain": rng.choice(domains),
        "weights": {domain: rng.choice([0, 0.25, 1]) for domain in some(rng, WEIGHTS, 6)},
        "priority": [domains[start:end] for start, end in pairwise(cuts)],
        "d_rec": rng.choice(["buy", "cart", "wish", "view"]),
        "without_peer": {
            "visitor_id": peer["visitor_id"],
            "session_id": peer.get("session_id", "x"),
        },
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.3}


def question(rng, visitor, training, live):
    own = [one for one in training + live if one["visitor_id"] == visitor][-12:]
    choices = {
        "visitor_id": (0.9, visitor),
        "user_id": (0.35, rng.choice(CUSTOMERS)),
        "session_id": (0.3, rng.choice([*own, {}]).get("session_id", "fresh")),
        "n": (0.7, rng.choice([1, 3, 5, 8, 200])),
        "exclude": (0.4, some(rng, [*ITEMS, "nowhere"], 8)),
        "candidates": (0.3, some(rng, [*ITEMS, "nowhere"], 20)),
        "max_seen": (0.3, rng.randint(0, 4)),
        "options": (0.7, options(rng, training)),
    }
    return {name: value for name, (chance, value) in choices.items() if rng.random() < chance}
