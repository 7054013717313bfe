"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from intently.core.errors import MOST_ERRORS, FieldError, UserError
from intently.storage.errors import Conflict, OtherShop, StorageUnavailable
from intently.storage.live.protocol import StoreUnavailable

MEDIA_TYPE = "application/problem+json"


class Mistake(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Mistake] = []


class Refusal(Exception):
    """A request that fails because of these fields."""

    def __init__(self, status: int, errors: Sequence[FieldError]) -> None:
        self.status = status
        self.errors = errors[:MOST_ERRORS]


def problem(
    status: int,
    detail: str = "",
    errors: Sequence[FieldError] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    document = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail or "; ".join(map(str, errors)),
        errors=[Mistake(field=error.field, message=error.message) for error in errors],
    )
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def problem_for(error: Exception) -> Response | None:
    """None for a fault of the service's own."""
    match error:
        case Refusal():
            return problem(error.status, errors=error.errors)
        case StorageUnavailable() | OtherShop():
            return problem(503, f"{error} Send this again.", headers={"Retry-After": "5"})
        case Conflict():
            return problem(409, str(error))
        case UserError():
            return problem(422, str(error), [error] if isinstance(error, FieldError) else [])
        case RequestValidationError():
            found = [
                FieldError(str(one["loc"][-1]), one["msg"].removeprefix("Value error, "))
                for one in error.errors()
            ]
            return problem(422, errors=found)
        case HTTPException():
            return problem(error.status_code, error.detail, headers=error.headers)
        case ClientDisconnect():
            return problem(400, "The connection closed before the body was complete.")
        case StoreUnavailable():
            detail = f"{str(error).rstrip('.')}. Send this again, with the same event ids."
            return problem(503, detail, headers={"Retry-After": "1"})
    return None


def fault() -> Response:
    return problem(500, "The service ran into a fault. Its log has this reply's X-Request-Id.")


def handle_problems(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return problem_for(error) or fault()

    mistakes = Refusal, UserError, RequestValidationError, HTTPException, ClientDisconnect
    for kind in (*mistakes, StoreUnavailable, Exception):
        app.add_exception_handler(kind, handle)
