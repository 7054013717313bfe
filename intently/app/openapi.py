"""The OpenAPI description of routes that read their own bodies and keys."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from intently.app.problems import MEDIA_TYPE, Problem

_REFERENCE = "#/components/schemas/{model}"
_PROBLEMS = {
    401: "No key or session, or a wrong one.",
    403: "This key or role may not do that.",
    404: "There is no such thing.",
    408: "The upload stalled.",
    409: "Not in this state.",
    412: "Someone has changed it since the version in `If-Match`.",
    413: "The body is too large.",
    422: "A field is wrong; `errors` names it.",
    429: "This client is over its allowance.",
    503: "The store or the catalog is unavailable. Send the same request again.",
    507: "The disk has no room.",
}
_components: dict[str, Any] = {}


@cache  # most routes share their problems' schema
def _schema(shape: Any) -> dict[str, Any]:
    schema = TypeAdapter(list[shape]).json_schema(ref_template=_REFERENCE)
    _components.update(schema.get("$defs", {}))
    return dict(schema["items"])


def described(
    *problems: int,
    body: Any = None,
    examples: dict[str, Any] | None = None,
    form: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """The `openapi_extra` of a route that needs a key and can fail with these statuses.

    With `form`, the schemas of a multipart form's parts, it takes that. If it has a `body` too,
    it takes either or nothing.
    """
    content = {MEDIA_TYPE: {"schema": _schema(Problem)}}
    description: dict[str, Any] = {
        "security": [{"key": []}],
        "responses": {
            str(status): {"description": _PROBLEMS[status], "content": content}
            for status in (401, 403, *problems)
        },
    }
    bodies: dict[str, Any] = {}
    if body is not None:
        shown = {title: {"value": value} for title, value in (examples or {}).items()}
        bodies["application/json"] = {"schema": _schema(body), "examples": shown}
    if form:
        bodies["multipart/form-data"] = {"schema": {"type": "object", "properties": form}}
    if bodies:
        description["requestBody"] = {"required": len(bodies) == 1, "content": bodies}
    return description


def add_components(app: FastAPI) -> None:
    """Complete the app's description, once it has all its routes."""
    components = app.openapi().setdefault("components", {})
    components.setdefault("schemas", {}).update(_components)
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
