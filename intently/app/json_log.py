"""Log lines as JSON, on standard error."""

import json
import logging.config
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonLines(logging.Formatter):
    """A record's `extra={"fields": {...}}` become keys of its line."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "process": record.process,
            **getattr(record, "fields", {}),
        }
        if request := request_id.get():
            line["request_id"] = request
        if record.exc_info and (error := record.exc_info[1]):
            # Not its text, which may quote an id or a search word.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{one.filename}:{one.lineno} in {one.name}" for one in frames]
        return json.dumps(line)


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonLines}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Libraries log addresses at INFO, and a catalog feed's may hold a password.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"intently": {"level": "INFO"}},
}


def log_as_json() -> None:
    logging.config.dictConfig(CONFIG)
    logging.captureWarnings(True)
