"""Give each request an id, a line in the log and a count in the metrics."""

import re
import secrets
import time

from prometheus_client import CollectorRegistry, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from genetempo.services.logs import about, log

_USABLE_ID = re.compile(r"[A-Za-z0-9._:-]{1,100}")
_UNLOGGED = ("/healthz", "/readyz", "/metrics")
_METHODS = ("GET", "POST", "DELETE")


class Observer:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "genetempo_request_seconds",
            "The time until this process began its answer, with any wait that was asked for.",
            ["method", "route", "status"],
            buckets=(0.005, 0.02, 0.05, 0.25, 1, 5, 30),
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given, started = Headers(scope=scope).get("x-request-id", ""), time.perf_counter()
        request_id = given if _USABLE_ID.fullmatch(given) else secrets.token_hex(12)

        async def tell(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                self._record(scope, message["status"], time.perf_counter() - started)
            await send(message)

        with about(request_id=request_id):
            try:
                await self._app(scope, receive, tell)
            except Exception:  # it has been answered with a 500; the server would log it without the id
                log.exception("A request failed.")
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method, caller = scope["method"], scope.get("caller")
        route = getattr(scope.get("route"), "name", "none")
        self._seconds.labels(method if method in _METHODS else "other", route, status).observe(seconds)
        if scope["path"] not in _UNLOGGED or status >= 400:
            facts = {"method": method, "path": scope["path"][:200], "status": status, "ms": round(1000 * seconds, 1)}
            log.info(
                "Request answered.",
                extra=facts | ({"project": caller.project, "key_id": caller.key_id} if caller else {}),
            )
