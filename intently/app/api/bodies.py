"""JSON bodies, read here and not by FastAPI.

That lets the key be checked first, takes any content type (`navigator.sendBeacon` sends text),
and lets pydantic validate the bytes in one pass.
"""

from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from intently.app.api.problems import Refusal
from intently.app.errors import field_errors

MAX_BODY_BYTES = 1_000_000

Body = TypeVar("Body")


async def read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, "A body holds at most 1 MB. Send it in several parts.")
    return bytes(body)


def parse(shape: TypeAdapter[Body], body: bytes) -> Body:
    try:
        return shape.validate_json(body)
    except ValidationError as error:
        raise Refusal(422, field_errors(error)) from None


def reply(content: Any, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")
