"""Refuse a request, before its body is read, if it has no business here."""

import ipaddress
import secrets

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from genetempo.api.problems import problem
from genetempo.services.settings import Settings

UPLOAD_PATH = "/v1/datasets"
MAX_JSON_BYTES = 1 << 20
_OPEN_PATHS = ("/healthz", "/readyz", "/docs", "/openapi.json")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refuse(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refuse(self, request: Request) -> Response | None:
        host, path, key = request.headers.get("host", ""), request.scope["path"], self._settings.api_key
        # Without a key, these two checks are all that keeps a web page from using its visitor's service.
        if key is None and not is_loopback(_without_port(host)):
            return problem(403, "foreign_host", "Without an API key, the service answers only as localhost.")
        if (origin := request.headers.get("origin")) is not None and origin.partition("://")[2] != host:
            return problem(403, "cross_site", "Pages of other sites may not call this service.")
        if key is not None and path not in _OPEN_PATHS:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(
                token.encode(), key.get_secret_value().encode()
            ):
                detail = "Send the API key as the header Authorization: Bearer KEY."
                return problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if "\0" in path or b"%00" in request.scope["query_string"]:
            return problem(400, "bad_request", "The address holds a NUL character.")
        # The routes' own limits also count chunked bodies, but answer a declared length in plain text.
        limit = self._settings.max_bytes if path == UPLOAD_PATH else MAX_JSON_BYTES
        if int(request.headers.get("content-length", 0)) > limit:
            fix = " Compress the file with gzip, or raise GENETEMPO_MAX_BYTES." if path == UPLOAD_PATH else ""
            return problem(413, "too_large", f"The request is over the limit of {limit:,} bytes.{fix}")
        return None


def _without_port(host: str) -> str:
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower()
