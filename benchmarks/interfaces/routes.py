"""Single calls to the routes that are not for page views. Each figure is a median of five."""

import time
from statistics import median

from tests.support.servers import api_server

TIMES = 5


def calls(visitor, item, turn):
    rule = {"action": "boost", "filter": {"price": {"max": 10 + turn}}, "factor": 2}
    draft = {"placement": "similar", "item_ids": [item], "rules": {"draft": rule}}
    yield "Read an item", "GET", f"/v1/items/{item}", None
    yield "Change a price", "PATCH", f"/v1/items/{item}", {"price": 5 + turn}
    yield "The next list, which has that price", "POST", "/v1/recommendations", {}
    yield "Save a rule", "PUT", f"/v1/rules/rule-{turn}", rule
    yield "Preview a draft", "POST", "/v1/preview", draft
    yield "Preview for a random visitor", "POST", "/v1/preview", {"random_visitor": turn}
    yield "Export a visitor", "GET", f"/v1/visitors/{visitor}", None
    yield "Erase a visitor", "DELETE", f"/v1/visitors/{visitor}", None
    yield "Read the metrics", "GET", "/metrics", None


def timed(data, views):
    spent = {}
    with api_server(data) as api:
        for turn, view in enumerate(views[:TIMES]):
            for name, method, path, body in calls(view["visitor_id"], view["item_id"], turn):
                began = time.perf_counter()
                api.request(method, path, json=body).raise_for_status()
                spent.setdefault(name, []).append(time.perf_counter() - began)
    yield from ((name, median(seconds)) for name, seconds in spent.items())
