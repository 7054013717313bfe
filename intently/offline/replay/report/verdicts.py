"""Who won, and whether the lead is beyond noise, in plain sentences."""

from collections import Counter

from intently.offline.replay.report.slices import Slice, main_slices, slices
from intently.offline.replay.report.tables import percent
from intently.offline.replay.result import COLD_ITEMS, LEAST_VISITORS, Result, Row, Verdict


def verdict_sentences(result: Result) -> list[str]:
    return [f"{one.title}: {sentence(one)}" for one in slices(result)]


def sentence(one: Slice) -> str:
    """One slice's verdict. With too few visitors it names no strategy."""
    if (best := one.ranked[0]).recall is None:
        return "No strategy gave a list."
    if one.too_small:
        return f"{_tested(one.rows)}: too few to compare strategies."
    if not (verdict := one.verdict):
        return f"{best.strategy} had a recall of {_recall(best)}, with no rival to compare."
    winner, runner_up = one.row(verdict.winner), one.row(verdict.runner_up)
    if not verdict.lead:
        *tied, last = [row.strategy for row in one.rows if row.recall == winner.recall]
        return f"{', '.join(tied)} and {last} tied, at a recall of {percent(winner.recall)}."
    return (
        f"{winner.strategy} {'won' if verdict.beyond_noise else 'led'} with a recall of "
        f"{_recall(winner)}, against {_recall(runner_up)} for {runner_up.strategy}. "
        f"{_noise(verdict)}"
    )


def size_warning(result: Result) -> str:
    """What must follow the headline of a log that is too small."""
    return (
        f"{_tested(result.results)}, and a comparison needs at least {LEAST_VISITORS}. "
        "The figures below are mostly chance. Replay a longer log, or test on more of this one."
    )


def headline(result: Result) -> str:
    """All the verdicts in one sentence. A lead within noise is never called a win."""
    if result.too_small:
        return "This log is too small to compare strategies."
    # Cold items are a part of discovery, and often few, so they get no say of their own.
    judged = [one for one in main_slices(result) if one.name != COLD_ITEMS]
    verdicts = [one.verdict for one in judged if one.verdict]
    if not verdicts:
        return "There was no contest: a comparison needs two strategies that give lists."
    wins = Counter(one.winner for one in verdicts if one.beyond_noise).most_common()
    if not wins:
        return "No strategy led the next best by more than noise."
    (best, won), *others = wins
    if won == len(verdicts):
        return f"“{best}” won{' every comparison' if won > 1 else ''}, by a lead beyond noise."
    if result.protocol == "timeline":
        return " ".join(_timeline(one.verdict, one) for one in judged if one.verdict)
    rivals = "".join(f"; “{strategy}” won {count}" for strategy, count in others)
    said = f"“{best}” won {won} of {len(verdicts)} comparisons by a lead beyond noise{rivals}."
    if undecided := sum(not one.beyond_noise for one in verdicts):
        said += f" The {'other was' if undecided == 1 else 'others were'} undecided."
    return said


def _timeline(verdict: Verdict, one: Slice) -> str:
    where = "overall" if verdict.slice == "all" else "on discovery"
    if verdict.beyond_noise:
        return f"“{verdict.winner}” won {where}, by a lead beyond noise."
    why = "there were too few visitors to tell" if one.too_small else "it was too close to call"
    return f"{where.capitalize()}, {why}."


def _tested(rows: list[Row]) -> str:
    visitors = max(row.visitors or 0 for row in rows)
    return f"Only {visitors} {'visitor was' if visitors == 1 else 'visitors were'} tested"


def _recall(row: Row) -> str:
    # In `given-n`, a strategy can buy recall by answering only the easy cases.
    if row.user_coverage is None:
        return percent(row.recall)
    return f"{percent(row.recall)} (answering {percent(row.user_coverage)} of draws)"


def _noise(verdict: Verdict) -> str:
    low, high = verdict.lead_interval
    lead = f"The lead of {100 * verdict.lead:.1f} points"
    judged = "is beyond noise" if verdict.beyond_noise else "could be noise"
    return f"{lead} {judged} (95% interval: {100 * low:+.1f} to {100 * high:+.1f})."
