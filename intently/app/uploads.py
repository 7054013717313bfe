"""A replay's form, streamed into its job's work folder.

Starlette's own form parser would spool the files in the system's temporary folder, which is often
memory, and parse on the event loop.
"""

import asyncio
import codecs
import errno
import os
import shutil
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from fastapi import HTTPException, Request
from pydantic import TypeAdapter
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from intently.app.bodies import MAX_BODY_BYTES, parse, read_body
from intently.app.jobs.job import ReplayRequest, Upload
from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.errors import FieldError

MAX_FILES = 1000
_SPEC = TypeAdapter(ReplaySpec)
_PATIENCE_SECONDS = 60
_BATCH_BYTES = 1_000_000
# The store's own syncs would wait behind one large sync at the end.
_SYNC_BYTES = 4_000_000
# The store and the catalog share this disk.
_SPARE_BYTES = 100_000_000


async def receive_replay(request: Request, folder: Path, limit_mb: int) -> ReplayRequest:
    """A form with files, a spec alone, or nothing."""
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type != b"multipart/form-data":
        return ReplayRequest(spec=_checked_spec(await read_body(request)))
    _check_size(int(request.headers.get("content-length", 0)), limit_mb)
    if not options.get(b"boundary"):
        raise FieldError("body", "the form's Content-Type names no boundary")
    form = _Form(folder)
    try:
        await _stream(request, form.parser(options[b"boundary"]), limit_mb)
    except FormParserError:
        raise FieldError("body", "this is not a valid multipart form") from None
    except TimeoutError:
        raise HTTPException(408, f"The upload stalled for {_PATIENCE_SECONDS} seconds.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise HTTPException(507, "The data folder's disk has no room for this upload.") from None
    finally:
        await asyncio.to_thread(form.close)
    if not form.whole:
        raise FieldError("body", "the form ends before its closing boundary; send it again")
    return form.request


async def _stream(request: Request, parser: MultipartParser, limit_mb: int) -> None:
    chunks, batch, size = request.stream(), bytearray(), 0
    while chunk := await asyncio.wait_for(anext(chunks), _PATIENCE_SECONDS):
        size += len(chunk)
        _check_size(size, limit_mb)
        batch += chunk
        if len(batch) >= _BATCH_BYTES:
            await asyncio.to_thread(parser.write, bytes(batch))
            batch.clear()
    await asyncio.to_thread(parser.write, bytes(batch))


def _check_size(size: int, limit_mb: int) -> None:
    if size > limit_mb * 1_000_000:
        raise HTTPException(
            413,
            f"An upload holds at most {limit_mb:,} MB. Send Parquet, which is smaller, "
            "or raise the setting max_upload_mb.",
        )


def _checked_spec(sent: bytes) -> str:
    spec = sent.removeprefix(codecs.BOM_UTF8).strip() or b"{}"
    parse(_SPEC, spec)
    return spec.decode()


class _Form:
    """The parser's callbacks. They run in a thread."""

    def __init__(self, folder: Path) -> None:
        self.request = ReplayRequest()
        self.whole = False
        self._folder = folder
        self._seen: list[str] = []
        self._header, self._value, self._disposition = bytearray(), bytearray(), b""
        self._file: BinaryIO | None = None
        self._unsynced = 0
        self._spec = bytearray()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._take(data[start:end]),
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "whole", True),
            },
        )

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._header.clear()
        self._value.clear()

    def _begin_part(self) -> None:
        options, self._disposition = parse_options_header(self._disposition)[1], b""
        part = options.get(b"name", b"").decode(errors="replace")
        if part not in ("events", "catalog", "spec"):
            raise FieldError(part[:50] or "body", "the form's parts are events, catalog and spec")
        if part != "events" and part in self._seen:
            raise FieldError(part, "send only one")
        self._seen.append(part)
        if self._seen.count("events") > MAX_FILES:
            raise FieldError(part, f"send at most {MAX_FILES:,} files")
        # A browser sends an empty part with an empty file name where no file was chosen.
        if part == "spec" or not options.get(b"filename"):
            return
        name = PureWindowsPath(options[b"filename"].decode(errors="replace")).name
        name = "".join(filter(str.isprintable, name))[:200] or part
        upload = Upload(file=f"upload-{len(self._seen):04}", name=name)
        if part == "events":
            self.request.events.append(upload)
        else:
            self.request.catalog = upload
        self._file = (self._folder / upload.file).open("xb")

    def _take(self, data: bytes) -> None:
        part = self._seen[-1]
        if self._file:
            if shutil.disk_usage(self._folder).free < _SPARE_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            self._file.write(data)
            self._unsynced += len(data)
            if self._unsynced >= _SYNC_BYTES:
                self._sync(self._file)
        elif part == "spec":
            self._spec += data
            if len(self._spec) > MAX_BODY_BYTES:
                raise HTTPException(413, "A spec holds at most 1 MB.")
        elif data:
            raise FieldError(part, f"send a file with a name, as curl does for -F {part}=@FILE")

    def _end_part(self) -> None:
        if self._file:
            self._sync(self._file)
            self.close()
        elif self._seen[-1] == "spec":
            self.request.spec = _checked_spec(bytes(self._spec))

    def _sync(self, file: BinaryIO) -> None:
        file.flush()
        os.fsync(file.fileno())
        self._unsynced = 0
