"""The page's words, each explained in a line for someone who runs a shop."""

from intently.app.jobs.replay_spec import Variant
from intently.offline.replay.result import Result

_STRATEGIES = {
    "auto": "Intently's own choice, which a request gets when it names no strategy.",
    "poprank": "The most viewed and bought items, the same for everyone.",
    "trending": "The items that are popular of late.",
    "recent": "The visitor's own latest views, then popular items.",
    "contentpop": "Popular items, weighted by the visitor's long-term taste in attributes.",
    "bpr": "Long-term taste, learned from all visitors; popular items for a new one.",
    "cooccur": "Items that often share a session with those just viewed.",
    "ease": "Items that go with the visitor's own, by weights learned between items.",
    "sknn": "Items from the past sessions that are most like this one.",
    "knn": "Items from past buying sessions that are alike in one kind of clue.",
    "fch": "Items from past buying sessions that are alike over all kinds of clue.",
    "fch*": "Like fch, but it starts from the best kind of clue and adds others as needed.",
}


def predicts_views(result: Result) -> bool:
    return "purchase" not in result.data.types


def protocol(result: Result) -> str:
    spec = result.spec
    if result.protocol == "session":
        return (
            "Each buyer's last purchases were hidden. A strategy saw some of the visitor's views, "
            f"then had to place the purchase in the top {spec.length} among {spec.k} random items. "
            "This is the protocol of Jannach, Lerche and Gdaniec (2013)."
        )
    if result.protocol == "given-n":
        return (
            "A strategy got a few random clues from a session that ended in a purchase, and had "
            f"{spec.length} guesses at what was bought. "
            "This is the protocol of Zanker and Jessenitschnig (2009)."
        )
    goal = "viewed next" if predicts_views(result) else "went on to buy"
    return (
        "The strategies learned from the earlier part of the log. The rest was played back in "
        f"order, and each picked {spec.length} items from the whole catalog, to be checked against "
        f"what the visitor {goal}."
    )


def measures(result: Result) -> dict[str, str]:
    target = "next views" if predicts_views(result) else "purchases"
    recall = f"The share of the {target} (the targets) that were in the list."
    precision = "The share of a list that was bought."
    mrr = "How high the first hit stood: 1 for first place, ½ for second, and so on; 0 for none."
    cases = "One question put to every strategy."
    own = {
        "timeline": {
            "All targets": "Every target counts, even an item that the visitor had already seen.",
            "Discovery": "Only targets that the visitor had not yet come across count.",
            "Cold items": "Of discovery's targets, only those that had no event before the cut "
            "count: new products, which training never saw (item cold start).",
            "Recall": recall,
            "MRR": mrr,
            "Coverage": "The share of the catalog that appeared in any list.",
            "Case": cases,
        },
        "session": {
            "v, p": "The strategy saw the session's first v views, and p earlier sessions.",
            "Recall": recall,
            "Precision": precision,
            "MRR": mrr,
            "Case": cases,
        },
        "given-n": {
            "Given n": "The strategy got n clues, also called ratings: viewed items (view), menu "
            "entries (nav), search words and stated preferences (ctx).",
            "d_rec": "Whether lists are made of what similar sessions viewed, or what they bought.",
            "User coverage (Ucov)": "The share of the draws of clues that got a list at all. "
            "The other measures count only those.",
            "Recall (R)": recall,
            "Precision (P)": precision,
            "F1": "Recall and precision in one figure, high only when both are.",
        },
    }[result.protocol]
    if result.spec.known_events:
        own["Known events"] = (
            "How many of the latest events before the cut training saw, as in a younger shop. "
            "What visitors did after the cut is always known."
        )
    if result.spec.density:
        own["Density"] = "In 3-3, each buyer and each bought item has at least 3 purchases."
    return own | {
        "95% interval": "How far a figure moves when the visitors are drawn again at random.",
        "Beyond noise": "With both strategies on the same redrawn visitors (a paired bootstrap), "
        "the lead's interval stays above zero.",
    }


def strategies(result: Result) -> dict[str, str]:
    labels, lines = {row.strategy for row in result.results}, {}
    for variant in result.spec.strategies:
        lines[variant.label] = _strategy(variant)
        if variant.strategy == "auto" and (served := f"{variant.label}:default") in labels:
            lines[served] = (
                f"{variant.label} with the default limit on items already seen: what a shop gets. "
                "The others ran without that limit, so it is left out of the verdicts."
            )
    return lines


def _strategy(variant: Variant) -> str:
    base = variant.strategy.removesuffix("+fm")
    line = _STRATEGIES.get(base, f"The strategy {base}.")
    if base != variant.strategy:
        line = f"{base}, with items that share attributes with recent views moved to the front."
    options = variant.options.model_dump(exclude_defaults=True)
    if base == "knn":
        line += f" Its clue: {options.pop('domain', variant.options.domain)}."
    return f"{line} With its own {', '.join(options)}: see the spec." if options else line
