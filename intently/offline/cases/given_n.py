"""Zanker and Jessenitschnig's protocol: guess a visit's purchases from n of its other ratings."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from intently.core.events import Event
from intently.core.fields import to_datetime
from intently.offline.cases.history import IS_PURCHASE, Case

LEARNED = ("ctx", "view", "nav")
_DOMAINS = {"purchase": "buy", "view": "view", "navigate": "nav", "search": "ctx", "context": "ctx"}
_SENT_AS = {"view": ("view", "item_id"), "nav": ("navigate", "value"), "ctx": ("context", "value")}


def ratings_of_buyers(history: pl.DataFrame) -> pl.DataFrame:
    """session, domain, thing: the distinct ratings of each session with a purchase."""
    thing = pl.when(pl.col("type").is_in(["view", "purchase"])).then("item_id").otherwise("value")
    words = pl.col("value").str.to_lowercase().str.extract_all(r"\S+")
    return (
        history.filter(IS_PURCHASE.any().over("session"))
        .select(
            "session",
            domain=pl.col("type").replace_strict(_DOMAINS, default=None, return_dtype=pl.String),
            thing=pl.when(pl.col("type") == "search").then(words).otherwise(pl.concat_list(thing)),
        )
        .explode("thing")
        .drop_nulls()
        .unique(maintain_order=True)
    )


def buyers(history: pl.DataFrame, ratings: pl.DataFrame) -> pl.DataFrame:
    rated = ratings.group_by("session").agg("domain", "thing")
    first = history.filter(pl.col("row") == pl.col("session"))
    first = first.select("session", "person", "visitor_id", "session_id", "timestamp")
    return first.join(rated, on="session").sort("session")


def draws(
    users: pl.DataFrame, domains: tuple[str, ...], n: int, count: int, seed: int
) -> Iterator[Case]:
    """`count` learning sets of each user, from these domains. With too few ratings, a user's
    cases send nothing."""
    # The stream depends on nothing else, so that a strategy's figures do not depend on its rivals.
    random = np.random.default_rng([seed, n, *"".join(domains).encode()])
    for place, user in enumerate(users.iter_rows(named=True)):
        ratings = list(zip(user["domain"], user["thing"], strict=True))
        bought = [thing for domain, thing in ratings if domain == "buy"]
        usable = [
            (domain, thing)
            for domain, thing in ratings
            if domain in domains and not (domain == "view" and thing in bought)
        ]
        at = to_datetime(user["timestamp"])
        peer = {"visitor_id": user["visitor_id"], "session_id": user["session_id"]}
        for draw in range(count):
            picked = random.permutation(len(usable))[:n].tolist() if len(usable) >= n else []
            learned = [usable[index] for index in picked]
            fresh = f"replay-{'+'.join(domains)}-{n}-{place}-{draw}"
            exclude = [thing for domain, thing in learned if domain == "view"]
            yield Case(
                number=place * count + draw,
                visitor=user["person"],
                session_id=user["session_id"],
                known=False,
                views=len(exclude),
                shown=[thing for _, thing in learned],
                targets=bought,
                send=[_event(fresh, domain, thing, at) for domain, thing in learned],
                query={"visitor_id": fresh, "exclude": exclude, "at": at, "without_peer": peer},
            )


def statistics(ratings: pl.DataFrame) -> dict[str, dict[str, float]]:
    """The paper's Table III. Its last column joins the three domains that are learned from."""
    columns = {name: ratings.filter(domain=name) for name in ("buy", "view", "nav", "ctx")}
    columns["view+nav+ctx"] = ratings.filter(pl.col("domain").is_in(LEARNED))
    table = {}
    for name, rated in columns.items():
        sizes = rated.group_by("session").len()["len"]
        things = rated.select("domain", "thing").n_unique() if len(rated) else 0
        table[name] = {
            "Users": len(sizes),
            "Things rated": things,
            "Ratings": len(rated),
            "Ratings per user": len(rated) / max(len(sizes), 1),
            "Sparsity": 1 - len(rated) / max(len(sizes) * things, 1),
            **{f"Users with {n} or more": float((sizes >= n).sum()) for n in (2, 3, 5, 8, 12)},
        }
    return table


def _event(visitor: str, domain: str, thing: str, at: object) -> Event:
    type_, field = _SENT_AS[domain]
    return Event.model_validate(
        {"type": type_, "visitor_id": visitor, field: thing, "timestamp": at}
    )
