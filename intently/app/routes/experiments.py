from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from starlette.concurrency import run_in_threadpool

from intently.app.access import caller, key_and_storage
from intently.app.bodies import parse, read_body
from intently.app.editor.names import check_names
from intently.app.experiments import lifecycle
from intently.app.experiments.adoption import adopt
from intently.app.experiments.forecast import DEFAULT_EFFECT, Forecast, forecast, shop_traffic
from intently.app.experiments.lifecycle import NewExperiment
from intently.app.experiments.records import follow, placements_of
from intently.app.experiments.results import Experiment, reports
from intently.app.openapi import described
from intently.app.service import service_of
from intently.clock import now
from intently.core.errors import FieldError
from intently.core.fields import Id
from intently.core.merchandising import MAX_ARMS
from intently.storage.database.earnings import reading
from intently.storage.database.experiments import Record
from intently.storage.database.merchandising import Stored
from intently.storage.errors import Conflict
from intently.storage.storage import Storage

router = APIRouter(
    prefix="/v1/experiments",
    tags=["Experiments"],
    dependencies=key_and_storage(Stored.NAME, read="viewer", write="merchandiser"),
)

Effect = Annotated[
    float,
    Query(ge=0.01, le=1, description="The relative change in orders that a forecast is for."),
]
Weight = Annotated[int, Field(ge=1, le=1000)]


class Experiments(BaseModel):
    experiments: list[Experiment]


class Choice(BaseModel):
    """Which arm to adopt."""

    model_config = ConfigDict(extra="forbid")

    arm: Id | None = Field(None, description="By default the winner.")


_NEW, _CHOICE = TypeAdapter(NewExperiment), TypeAdapter(Choice)
_EXAMPLES = {
    "What the list adds": {"placement": "similar", "arms": {"on": {}, "off": {"holdout": True}}},
    "Two strategies": {
        "placement": "for_you",
        "arms": {"personal": {}, "popular": {"strategy": "poprank"}},
    },
}


@router.get("", openapi_extra=described(422, 503))
def list_experiments(request: Request, effect: Effect = DEFAULT_EFFECT) -> Experiments:
    """Every experiment with its result, the newest first."""
    storage, time = service_of(request).storage, now()
    follow(storage, time)
    with reading(storage.database) as connection:
        found = reports(connection, storage.settings, Record.find(connection), time, effect)
    return Experiments(experiments=found)


@router.post(
    "",
    status_code=201,
    openapi_extra=described(409, 413, 422, 503, body=NewExperiment, examples=_EXAMPLES),
)
async def start_experiment(request: Request) -> Experiment:
    """Split a placement's visitors between some arms, from now on."""
    service, new = service_of(request), parse(_NEW, await read_body(request))
    await service.caught_up()
    for name, arm in new.arms.items():
        written = arm.model_dump(mode="json", exclude_unset=True)
        check_names(service.engine.catalog, written, prefix=f"arms.{name}.")
    author = caller(request).name
    record = await run_in_threadpool(lifecycle.start, service.storage, new, author, now())
    return await run_in_threadpool(_report, service.storage, record.id)


@router.get("/forecast", openapi_extra=described(422, 503))
def forecast_experiment(
    request: Request,
    placement: str,
    weight: Annotated[
        tuple[Weight, ...],
        Query(min_length=2, max_length=MAX_ARMS, description="One for each arm, in order."),
    ] = (1, 1),
    effect: Effect = DEFAULT_EFFECT,
) -> Forecast:
    """Roughly how long an experiment that has not started would take."""
    storage = service_of(request).storage
    with reading(storage.database) as connection:
        known = placements_of(Stored.load(connection), storage.settings)
        if placement not in known:
            raise FieldError("placement", f"use one of {', '.join(known)}")
        return forecast(shop_traffic(connection, placement, now()), weight, effect)


@router.get("/{id}", openapi_extra=described(404, 422, 503))
def show_experiment(request: Request, id: str, effect: Effect = DEFAULT_EFFECT) -> Experiment:
    """One experiment with its result."""
    return _report(service_of(request).storage, id, effect)


@router.post("/{id}/stop", openapi_extra=described(404, 409, 503))
def stop_experiment(request: Request, id: str) -> Experiment:
    """Give every visitor the placement as it is. The result is kept."""
    storage = service_of(request).storage
    _check_exists(storage, id)
    lifecycle.stop(storage, id, caller(request).name, now())
    return _report(storage, id)


@router.post("/{id}/adopt", openapi_extra=described(404, 409, 422, 503, body=Choice))
async def adopt_arm(request: Request, id: str) -> Experiment:
    """Stop it, and write an arm into the placement and the rules, as one change."""
    choice = parse(_CHOICE, await read_body(request) or b"{}")
    storage, author = service_of(request).storage, caller(request).name

    def adopted() -> Experiment:
        _check_exists(storage, id)
        if not (arm := choice.arm or _report(storage, id).result.winner):
            raise Conflict("This experiment has no winner. To adopt an arm anyway, send `arm`.")
        adopt(storage, id, arm, author, now())
        return _report(storage, id)

    return await run_in_threadpool(adopted)


def _report(storage: Storage, id_: str, effect: float = DEFAULT_EFFECT) -> Experiment:
    follow(storage, time := now())
    with reading(storage.database) as connection:
        return reports(connection, storage.settings, [_record(connection, id_)], time, effect)[0]


def _check_exists(storage: Storage, id_: str) -> None:
    follow(storage, now())
    with storage.database.reading() as connection:
        _record(connection, id_)


def _record(connection: sa.Connection, id_: str) -> Record:
    # PostgreSQL refuses text with a null character.
    if not (found := id_.isalnum() and Record.find(connection, id=id_)):
        raise HTTPException(404, "There is no such experiment.")
    return found[0]
