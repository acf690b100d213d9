"""Every error as an RFC 9457 problem with a stable `code`."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from genetempo.core.catalogue import CATALOGUE
from genetempo.core.errors import InputError, clip
from genetempo.services import disks
from genetempo.services.database import OUTAGES, cause
from genetempo.services.errors import INTERNAL_ERROR, ConflictError, NotFoundError, OverLimitError
from genetempo.services.logs import log

MEDIA_TYPE = "application/problem+json"
_STATUS_BY_CODE = {
    "bad_request": 400,
    "unauthorized": 401,
    **dict.fromkeys(("foreign_host", "cross_site", "read_only", "operator_only", "reference_data"), 403),
    "too_large": 413,
    **dict.fromkeys(("internal_error", "crashed"), 500),
    "store_unavailable": 503,
    "disk_full": 507,
}
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_CODE_BY_STATUS = {400: "bad_request", 404: "not_found", 405: "method_not_allowed", 413: "too_large"}
MEANINGS = {
    400: "The request cannot be parsed.",
    401: "The API key is missing, wrong or revoked.",
    403: "This key, host or site may not do that.",
    404: "The project has nothing with this id.",
    409: "The request is sound, but not in the present state.",
    413: "The request, or a file in it, is too large.",
    422: "A field, a parameter or the data is wrong.",
    429: "The project is over one of its limits.",
    500: "The service is at fault.",
    503: "The service cannot do it just now.",
    507: "The service's disk is full.",
}


class FieldError(BaseModel):
    detail: str
    pointer: str = Field(description="A JSON pointer into the body, or the name of a query or form field.")


class Problem(BaseModel, json_schema_serialization_defaults_required=True):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable: the field for programs to test.")
    detail: str = Field(description="For people: the cause, the place and the fix.")
    lines: list[int] = Field(default=[], description="The faulty lines of an uploaded file.")
    errors: list[FieldError] = []


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=_encodable(detail), **more)
    headers = _HEADERS_BY_STATUS.get(status, {}) | dict(headers or {})
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair into a message, and UTF-8 cannot carry it out."""
    return text.encode(errors="replace").decode()


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The problems that a route may answer with. The OpenAPI document describes each once."""
    return {status: {} for status in statuses}


def problem_for(error: Exception) -> Response:
    """The answer to a refusal, or to an outage of the database or a full disk."""
    if not isinstance(error, InputError) and disks.is_full(error):
        log.warning("A disk is full: %s", cause(error))
        return problem(507, "disk_full", disks.MESSAGE)
    if not isinstance(error, InputError):
        log.warning("The database is unavailable: %s", cause(error))
        return problem(503, "database_unavailable", "The database is unavailable. Try again.")
    if isinstance(error, OverLimitError):
        return problem(429, error.code, error.message, {"Retry-After": str(error.retry_after)})
    usual = 404 if isinstance(error, NotFoundError) else 409 if isinstance(error, ConflictError) else 422
    errors = [_field_error(error.message, error.pointer)] if error.pointer else []
    return problem(_STATUS_BY_CODE.get(error.code, usual), error.code, error.message, lines=error.lines, errors=errors)


def install(app: FastAPI) -> None:
    for expected in (InputError, *OUTAGES):
        app.add_exception_handler(expected, lambda _, error: problem_for(error))

    @app.exception_handler(OSError)
    def refused_by_the_system(_: Request, error: OSError) -> Response:
        if not disks.is_full(error):
            raise error
        return problem_for(error)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        codes, errors = zip(*map(_explain, error.errors()[:20]), strict=True)
        return problem(422, codes[0], " ".join(error.detail for error in errors), errors=errors)

    @app.exception_handler(HTTPException)
    def rejected(_: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, OSError) and disks.is_full(error.__cause__):  # while an upload was spooled
            return problem_for(error.__cause__)
        return problem(
            error.status_code, _CODE_BY_STATUS.get(error.status_code, "refused"), error.detail, error.headers
        )

    @app.exception_handler(Exception)
    def failed(_: Request, __: Exception) -> Response:
        return problem(500, "internal_error", INTERNAL_ERROR)


def _field_error(detail: str, pointer: str) -> FieldError:
    return FieldError(detail=_encodable(detail), pointer=_encodable(pointer))


def _explain(fault: Mapping[str, Any]) -> tuple[str, FieldError]:
    """Word one of pydantic's findings. Its `input` is never echoed: it may be huge, or NaN."""
    place: Sequence[Any] = fault["loc"][1:]
    if fault["type"] == "json_invalid":
        return "invalid_json", _field_error(f"The body is not valid JSON, from character {place[0]} on.", "")
    if isinstance(fault.get("input"), bytes):
        return "invalid_json", _field_error("Send the body with the header Content-Type: application/json.", "")
    if fault["type"].startswith("union_tag"):
        return "unknown_algorithm", _field_error(f"Set algorithm to one of: {', '.join(CATALOGUE)}.", "/algorithm")
    if place and place[0] in CATALOGUE:  # the union's tag is no part of the body
        place = place[1:]
    steps = [clip(str(step)) for step in place]
    code = "invalid_request"
    if steps[:1] == ["params"]:
        code = "invalid_parameter"
    elif steps[:1] == ["inputs"] and fault["type"] == "missing":
        code = "missing_input"
    reason = "There is no such field" if fault["type"] == "extra_forbidden" else fault["msg"].rstrip(".")
    pointer = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)
    return code, _field_error(f"{'.'.join(steps) or 'The body'}: {reason}.", pointer)
