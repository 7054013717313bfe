"""How each experiment stands, or how it ended."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from intently.app.earnings.figures import Figures
from intently.app.earnings.totals import Totals
from intently.app.earnings.verdict import Added, Estimate, Measure, added, estimate, verdict, winner
from intently.app.experiments.adoption import Adoption, adoption
from intently.app.experiments.forecast import (
    DEFAULT_EFFECT,
    Forecast,
    forecast,
    own_traffic,
    shop_traffic,
)
from intently.app.experiments.outcomes import Money, Outcomes, outcomes
from intently.core.fields import to_datetime
from intently.core.shop import Shop
from intently.storage.database.earnings import members
from intently.storage.database.experiments import Record
from intently.storage.database.merchandising import Stored, changes


class ArmResult(Figures):
    arm: str
    strategy: str | None = Field(description="Null for a holdout.")
    visitors: int
    per_visitor: dict[Measure, Estimate]
    other_currencies: dict[str, dict[Money, Estimate]] = Field(
        description="Money that `per_visitor` leaves out. It makes no winner."
    )


class Result(BaseModel):
    arms: list[ArmResult] = Field(description="The control comes first.")
    currency: str | None = Field(description="Of `per_visitor`: the one with the most buyers.")
    winner: str | None
    verdict: str
    added: list[Added] = Field(description="With a holdout, what the list adds.")
    final: bool = Field(description="No late order or refund can change it any more.")


class Experiment(BaseModel):
    id: str
    name: str | None
    placement: str
    arms: dict[str, dict[str, Any]] = Field(description="As they were given.")
    source: Literal["database", "file"]
    status: Literal["running", "stopped"]
    author: str | None
    started_at: datetime
    stopped_by: str | None
    stopped_at: datetime | None
    note: str | None = Field(description="What to bear in mind when reading the result.")
    adopted: str | None = Field(description="The arm, unless its adoption was undone.")
    change: int | None = Field(description="Undo this change to take the adoption back.")
    result: Result
    forecast: Forecast | None = Field(description="While it runs and has no winner.")
    adoption: dict[str, Adoption] = Field(description="For each arm.")


def _results(
    connection: sa.Connection, totals: Totals, records: Sequence[Record]
) -> dict[str, Result]:
    """By experiment."""
    found = outcomes(connection, records, totals.currencies.of)
    return {one.id: _result(connection, totals, one, found[one.id]) for one in records}


def running_results(connection: sa.Connection, totals: Totals) -> dict[str, Result]:
    """Those of the running experiments, by placement."""
    records = Record.find(connection, stopped_at=None)
    found = _results(connection, totals, records)
    return {one.placement: found[one.id] for one in records}


def reports(
    connection: sa.Connection,
    shop: Shop,
    records: Sequence[Record],
    time: int,
    effect: float = DEFAULT_EFFECT,
) -> list[Experiment]:
    """The records with their results. `effect` is the size that a forecast is for."""
    stored = Stored.load(connection)
    found = _results(connection, Totals(connection, shop.currency), records)

    def report(record: Record) -> Experiment:
        result, running = found[record.id], record.stopped_at is None
        undone = _is_undone(connection, record.change)
        undecided = running and not result.winner
        return Experiment(
            **record.model_dump(
                include={"id", "name", "placement", "source", "author", "stopped_by", "note"}
            ),
            **record.model_dump(include={"arms"}, mode="json", exclude_unset=True),
            status="running" if running else "stopped",
            started_at=to_datetime(record.started_at),
            stopped_at=None if record.stopped_at is None else to_datetime(record.stopped_at),
            adopted=None if undone else record.adopted,
            change=None if undone else record.change,
            result=result,
            forecast=_forecast(connection, record, result, time, effect) if undecided else None,
            adoption={arm: adoption(stored, shop, record, arm) for arm in record.arms},
        )

    return list(map(report, records))


def _result(connection: sa.Connection, totals: Totals, record: Record, found: Outcomes) -> Result:
    named, running = totals.currencies.of, record.stopped_at is None
    holdouts = [arm for arm, one in record.arms.items() if one.holdout]
    currency, *others = found.currencies(named) or [totals.currencies.main]
    estimates, *apart = (
        estimate(found.samples(record.arms, one, named), holdouts) for one in (currency, *others)
    )
    visitors = {arm: found.of(arm).visitors for arm in record.arms}
    arms = [
        ArmResult(
            **dict(totals.of_arm(record.id, arm)),
            arm=arm,
            strategy=None if one.holdout else record.tested and record.tested.for_arm(one).strategy,
            visitors=visitors[arm],
            per_visitor=estimates[arm],
            other_currencies={
                code or "": {"spent": own[arm]["spent"], "credited": own[arm]["credited"]}
                for code, own in zip(others, apart, strict=True)
            },
        )
        for arm, one in record.arms.items()
    ]
    gains = added(estimates, holdouts, visitors)
    sentences = verdict(estimates, gains, currency, running=running)
    if others:
        sentences += f" Amounts cover only orders in {currency or 'no named currency'}."
    in_ledger = connection.scalar(sa.select(members.c.test).filter_by(test=record.id).limit(1))
    return Result(
        arms=arms,
        currency=currency,
        winner=winner(estimates),
        verdict=sentences,
        added=gains,
        final=not (running or in_ledger),
    )


def _forecast(
    connection: sa.Connection, record: Record, result: Result, time: int, effect: float
) -> Forecast:
    visitors = sum(arm.visitors for arm in result.arms)
    buyers = round(sum(arm.visitors * arm.per_visitor["ordered"].value for arm in result.arms))
    traffic = own_traffic(visitors, buyers, time - record.started_at)
    weights = [one.weight for one in record.arms.values()]
    traffic = traffic or shop_traffic(connection, record.placement, time)
    return forecast(traffic, weights, effect, visitors)


def _is_undone(connection: sa.Connection, change: int | None) -> bool:
    """An undo can itself be undone."""
    undo, undone = sa.select(sa.func.min(changes.c.id)), False
    while change and (change := connection.scalar(undo.where(changes.c.undoes == change))):
        undone = not undone
    return undone
