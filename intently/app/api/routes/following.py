"""What the main instance offers its followers."""

import asyncio
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import TypeAdapter

from intently.app.api.access import require_secret_key
from intently.app.api.bodies import parse, read_body, reply
from intently.app.api.openapi import described
from intently.app.api.service import service_of
from intently.app.disk import cause
from intently.app.earnings.batch import BATCH
from intently.app.following.probe import is_there
from intently.app.following.protocol import (
    CHUNK_BYTES,
    MAX_SERVED_BYTES,
    ROUTES,
    Erased,
    Found,
    Probe,
    Question,
    State,
)

router = APIRouter(tags=["Following"], dependencies=[Depends(require_secret_key)])

_QUESTION, _PROBE = TypeAdapter(Question), TypeAdapter(Probe)
_PRIVATE = {"Cache-Control": "no-store"}
_BYTES = "application/octet-stream"


def _is_worth_a_line(record: logging.LogRecord) -> bool:
    """Even with `log_requests`, followers' calls are logged only when they fail."""
    fields = getattr(record, "fields", {})
    return not (fields.get("route", "").startswith(ROUTES) and fields["status"] < 400)


logging.getLogger("intently").addFilter(_is_worth_a_line)


@router.post(
    f"{ROUTES}/state", response_model=State, openapi_extra=described(413, 422, 503, body=Question)
)
async def state(request: Request) -> Response:
    """The shared settings, and enough to tell whether anything else has changed."""
    service, question = service_of(request), parse(_QUESTION, await read_body(request))
    with _from_disk():
        kept, current = service.snapshots.ids(), service.snapshots.current()
        if service.snapshot_problem or current not in kept:
            current = service.engine.snapshot.id
        return reply(service.source.state(question, current, kept))


@router.post(f"{ROUTES}/probe", openapi_extra=described(413, 422, 503, body=Probe))
async def probe(request: Request) -> Found:
    """Whether this instance's Redis has what the follower wrote to its own."""
    token = parse(_PROBE, await read_body(request)).token
    return Found(found=await is_there(service_of(request).settings, token))


@router.get(f"{ROUTES}/erasures", response_model=Erased, openapi_extra=described(503))
async def erasures(request: Request) -> Response:
    """Every erasure, with the key of their hashes."""
    with _from_disk():
        erased = await asyncio.to_thread(service_of(request).source.erasures)
    return Response(erased.model_dump_json(), headers=_PRIVATE, media_type="application/json")


@router.get(f"{ROUTES}/catalog", response_class=Response, openapi_extra=described(422, 503))
async def catalog(request: Request, since: Annotated[str, Query(max_length=50)] = "") -> Response:
    """The rows that changed after this mark, or else all rows, as an SQLite database."""
    with _from_disk():
        file = await asyncio.to_thread(service_of(request).source.catalog, since)
    length = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(_chunks(file), headers=_PRIVATE | length, media_type=_BYTES)


@router.get(
    ROUTES + "/snapshots/{id}/{name}", response_class=Response, openapi_extra=described(404, 422)
)
async def snapshot_file(id: str, name: str, request: Request) -> Response:
    """One file of a snapshot, or a range of it."""
    snapshots = service_of(request).snapshots
    files = (snapshots.folder / id).glob("*") if id in snapshots.ids() else ()
    if not (path := next((path for path in files if path.name == name), None)):
        raise HTTPException(404, "There is no such snapshot, or it has no such file.")
    response = FileResponse(path, headers=_PRIVATE, media_type=_BYTES)
    response.chunk_size = CHUNK_BYTES
    return response


@router.post(f"{ROUTES}/served", status_code=204, openapi_extra=described(413, 422, 503))
async def served(request: Request) -> None:
    """Take a follower's records of served lists, one JSON batch a line. A repeat does no harm."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_SERVED_BYTES:
            raise HTTPException(413, f"A body holds at most {MAX_SERVED_BYTES // 10**6} MB.")
    for batch in (batches := bytes(body).split(b"\n")):
        parse(BATCH, batch)
    with _from_disk():
        await asyncio.to_thread(service_of(request).source.record, batches)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


@contextmanager
def _from_disk() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        raise HTTPException(503, f"Its data folder: {cause(error)}", {"Retry-After": "5"}) from None
