"""Every strategy the slow and obvious way, on lists of event dicts. It shares no product code.

An event has a timestamp in Unix seconds. `catalog` maps an id to its fields, and is empty in a
shop without one. `factors[visitor][item]` is the product of BPR's factors.
"""

from collections import Counter, defaultdict
from math import inf, log, sqrt

GAP = 30 * 60
DOMAINS = {"purchase": "buy", "cart": "cart", "wishlist": "wish", "view": "view"}
DOMAINS |= {"navigate": "nav", "search": "ctx", "context": "ctx"}
WEIGHTS = {"buy": 0.43, "cart": 0.43, "wish": 0.43, "view": 0.35, "nav": 0.22, "ctx": 0.43}
PRIORITY = [["buy"], ["ctx"], ["cart", "wish"], ["view"], ["nav"]]


def owner(event):
    return event.get("user_id") or event["visitor_id"]


def items_of(events, *types):
    return [e["item_id"] for e in events if "item_id" in e and (not types or e["type"] in types)]


def sessions_of(events):
    """One person's sessions by last event. One without an id is named by its starting time."""
    sessions, name, before = {}, None, -inf
    for event in sorted(events, key=lambda e: e["timestamp"]):
        time = event["timestamp"]
        if event.get("session_id"):
            name = (event["visitor_id"], event["session_id"])
        elif time - before >= GAP:
            name = time
        sessions[name] = [*sessions.pop(name, []), event]
        before = time
    return sessions


def ratings_of(session):
    ratings = defaultdict(set)
    for event in session:
        thing = event.get("item_id") or event["value"]
        if event["type"] in DOMAINS:
            things = thing.lower().split() if event["type"] == "search" else [thing]
            ratings[DOMAINS[event["type"]]].update(things)
    return ratings


def cosine(ours, theirs):
    return len(ours & theirs) / sqrt(len(ours) * len(theirs)) if ours and theirs else 0


class BruteForce:
    """One request. Each strategy gives {item: score} for the items that it can score."""

    def __init__(self, training, live, catalog, factors, now, query):
        self.training, self.catalog, self.factors, self.query = training, catalog, factors, query
        self.options = query.get("options", {})
        self.features = self.options.get("features", ["category", "brand"])
        self.owners = [query[name] for name in ("user_id", "visitor_id") if name in query]
        self.popularity = Counter(items_of(training, "view", "purchase"))
        self.threshold = None

        by_visitor = defaultdict(list)
        for event in training:
            by_visitor[event["visitor_id"]].append(event)
        self.visits = [
            (name, visit)
            for events in by_visitor.values()
            for name, visit in sessions_of(events).items()
        ]
        self.visits.sort(key=lambda visit: visit[1][-1]["timestamp"])

        # Training knows the session of an event even where a login parts it from the one before.
        labelled = [
            event | {"session_id": name[1]} if isinstance(name, tuple) else event
            for name, visit in self.visits
            for event in visit
        ]
        self.history = [e for e in labelled + live if owner(e) in self.owners]
        self.history.sort(key=lambda e: e["timestamp"])
        sessions = sessions_of(self.history)
        current = {
            name
            for name in sessions
            if isinstance(name, tuple)
            and name == (query.get("visitor_id", name[0]), query.get("session_id"))
        }
        if sessions and now - self.history[-1]["timestamp"] < GAP:
            latest = list(sessions)[-1]
            if "session_id" not in query or not isinstance(latest, tuple):
                current.add(latest)
        self.session = [event for name in current for event in sessions.pop(name, [])]
        self.session.sort(key=lambda e: e["timestamp"])
        earlier = [[e for e in one if e["type"] == "view"] for one in sessions.values()]
        earlier = sorted(filter(None, earlier), key=lambda views: -views[-1]["timestamp"])
        self.context = set(items_of(self.session, "view"))
        self.context.update(*map(items_of, earlier[: self.options.get("p", 2)]))
        self.items = {*catalog, *items_of(training), *items_of(self.history)}

    def values(self, item, feature):
        given = self.catalog.get(item, {}).get(feature)
        return set(given if isinstance(given, list) else [given]) - {None, ""}

    def poprank(self):
        return {item: self.popularity[item] for item in self.items}

    def contentpop(self):
        own = items_of([e for e in self.training if owner(e) in self.owners], "view", "purchase")
        if not own:
            return self.poprank()

        def share(item, feature):
            values = self.values(item, feature)
            counts = [sum(value in self.values(one, feature) for one in own) for value in values]
            return max(counts, default=0) / len(own)

        return {
            item: count * sum(share(item, f) for f in self.features) / len(self.features)
            for item, count in self.poprank().items()
        }

    def bpr(self):
        known = [who for who in self.owners if who in self.factors]
        if not known:
            return self.poprank()
        return {
            item: self.factors[known[0]][item] + log(count) if count else -inf
            for item, count in self.poprank().items()
        }

    def cooccur(self):
        baskets = [set(items_of(visit, "view", "purchase")) for _, visit in self.visits]
        scores = {}
        for given in self.context:
            holding = [basket for basket in baskets if given in basket]
            for item in set().union(*holding) - {given}:
                chance = sum(item in basket for basket in holding) / len(holding)
                scores[item] = max(chance, scores.get(item, 0))
        return scores

    def recent(self):
        views = {e["item_id"]: e["timestamp"] for e in self.history if e["type"] == "view"}
        return self.poprank() | views

    def peers_by_similarity(self, session, weights):
        buying = [visit for visit in self.visits if items_of(visit[1], "purchase")]
        ours, found = ratings_of(session), []
        for name, visit in reversed(buying or self.visits):
            theirs = ratings_of(visit)
            similarity = sum(w * cosine(ours[d], theirs[d]) for d, w in weights.items())
            if similarity > 0 and visit is not session:
                found.append((similarity, theirs, name))
        return sorted(found, key=lambda peer: -round(peer[0], 9))

    def stored_peers(self):
        for who in self.owners:
            for _, visit in reversed(self.visits):
                if any(e["type"] == "purchase" and owner(e) == who for e in visit):
                    if peers := self.peers_by_similarity(visit, WEIGHTS)[:30]:
                        return peers
                    break
        return []

    def collaborate(self, weights):
        rated = ratings_of(self.session)
        peers = self.peers_by_similarity(self.session, weights) if rated else self.stored_peers()
        without = tuple(self.options.get("without_peer", {}).values())
        neighbours = [peer for peer in peers if peer[2] != without][: self.options.get("k", 30)]
        d_rec = self.options.get("d_rec", "view" if items_of(self.training, "view") else "buy")
        scores = Counter()
        for similarity, theirs, _ in neighbours:
            for item in theirs[d_rec]:
                scores[item] += similarity / len(neighbours)
        return scores

    def knn(self):
        return self.collaborate({self.options.get("domain", "view"): 1})

    def fch(self):
        return self.collaborate(WEIGHTS | self.options.get("weights", {}))

    def fch_star(self):
        if not ratings_of(self.session):
            return self.fch()
        weights, used = WEIGHTS | self.options.get("weights", {}), {}
        wanted = 10 if "candidates" in self.query else self.query.get("n", 10)
        for level in self.options.get("priority", PRIORITY):
            used |= {domain: weights[domain] for domain in level}
            scores, self.threshold = self.collaborate(used), level
            if len(self.limit_seen(list(filter(self.eligible, scores)))) >= wanted:
                break
        return scores

    def matches(self, item):
        seen = self.context
        if self.options.get("profile") == "history":
            seen = items_of(self.history, "view", "purchase")
        return sum(
            any(self.values(item, feature) & self.values(one, feature) for one in seen)
            for feature in self.features
        )

    def dropped(self, item):
        unavailable = not self.catalog.get(item, {}).get("available", True)
        return unavailable or item in self.query.get("exclude", [])

    def eligible(self, item):
        own = [e["type"] for e in self.session if e.get("item_id") == item]
        cart = [type_ for type_ in own if type_ in ("cart", "uncart")]
        listed = item in self.catalog or not self.catalog
        return listed and not (self.dropped(item) or "purchase" in own or cart[-1:] == ["cart"])

    def limit_seen(self, order):
        touched = set(items_of(self.history))
        surplus = [item for item in order if item in touched][self.query.get("max_seen", 10**6) :]
        return [item for item in order if item not in surplus]

    def answer(self):
        """The list, as (item, score)."""
        base, _, fm = self.query["strategy"].partition("+")
        scores = getattr(self, base.replace("*", "_star"))()
        order = sorted(scores, key=lambda i: (-round(scores[i], 9), -self.popularity[i], i))
        if fm:
            scores = {item: self.matches(item) for item in order}
            order.sort(key=lambda item: -scores[item])
        if "candidates" in self.query:
            given = [item for item in self.query["candidates"] if not self.dropped(item)]
            order = [i for i in order if i in given] + [i for i in given if i not in scores]
            n = self.query.get("n")
        else:
            order, n = list(filter(self.eligible, order)), self.query.get("n", 10)
        return [(item, scores.get(item)) for item in self.limit_seen(order)[:n]]
