"""The records of a JSON or JSON Lines file, one at a time, however large the file.

The parsing is the libraries'; this only feeds them. ijson would not do: it has no limit on a
record's size, and refuses NaN and, when it reads floats, whole numbers from 2**63 on.
"""

import json
import re
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from intently.core.errors import UserError
from intently.offline.ingest.formats.text_file import BLOCK

MAX_RECORD = 16_000_000
_BETWEEN = re.compile(r"[\s,]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def line_records(text: TextIOWrapper) -> Iterator[tuple[int, Any]]:
    """Each with its line; None for a line that is not JSON."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD), ""), 1):
        if not line.isspace():
            try:
                yield number, from_json(line)
            except ValueError:
                yield number, None


def listed_records(path: Path, text: TextIOWrapper, start: int) -> Iterator[tuple[int, Any]]:
    """Each with its number, from character `start` to the end of the list or of the file."""
    decoder, number, at = json.JSONDecoder(), 0, 0
    in_list = bool(text.read(start))
    buffer, surrogates = "", False
    while True:
        at = between.end() if (between := _BETWEEN.match(buffer, at)) else at
        if buffer.startswith("]", at):
            if (buffer[at + 1 :] + text.read(BLOCK)).lstrip().startswith(("[", "{")):
                raise UserError(f"{path} holds several JSON lists. Give each a file of its own.")
            return
        try:
            record, end = decoder.raw_decode(buffer, at)
        except (ValueError, RecursionError):
            buffer, at = buffer[at:], 0
            more = text.read(max(BLOCK, len(buffer))) if len(buffer) < MAX_RECORD else ""
            if not (more or buffer or in_list):
                return
            if not more:
                raise UserError(
                    f"{path}, record {number + 1}: it is cut off, not valid JSON, or longer than "
                    f"{MAX_RECORD:,} characters. Export the file again."
                ) from None
            buffer += more
            surrogates = bool(_SURROGATE.search(buffer))
        else:
            if surrogates and _SURROGATE.search(buffer, at, end):
                # JavaScript may cut an emoji in half, which UTF-8 cannot hold. It becomes "?".
                record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
            number, at = number + 1, end
            yield number, record
