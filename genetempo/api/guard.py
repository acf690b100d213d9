"""Refuse a request, before its body is read, if it has no business here."""

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from genetempo.api.access import Access
from genetempo.api.problems import problem_for
from genetempo.core.errors import InputError
from genetempo.services.database import OUTAGES
from genetempo.services.settings import Settings

UPLOAD_PATH = "/v1/datasets"
MAX_JSON_BYTES = 1 << 20


class Guard:
    def __init__(self, app: ASGIApp, access: Access, settings: Settings) -> None:
        self._app, self._access, self._settings = app, access, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        try:
            if scope["type"] == "http":
                scope["caller"] = await self._access.admit(request := Request(scope))
                self._check_form(request)
        except (InputError, *OUTAGES) as refusal:
            answer = problem_for(refusal)
        await answer(scope, receive, send)

    def _check_form(self, request: Request) -> None:
        path = request.scope["path"]
        if "\0" in path or b"%00" in request.scope["query_string"]:
            raise InputError("bad_request", "The address holds a NUL character.")
        # The routes' own limits also count chunked bodies, but answer a declared length in plain text.
        limit = self._settings.max_bytes if path == UPLOAD_PATH else MAX_JSON_BYTES
        if int(request.headers.get("content-length", 0)) > limit:
            fix = " Compress the file with gzip, or raise GENETEMPO_MAX_BYTES." if path == UPLOAD_PATH else ""
            raise InputError("too_large", f"The request is over the limit of {limit:,} bytes.{fix}")
