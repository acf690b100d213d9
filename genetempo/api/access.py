"""Who is calling, and whether they may."""

import asyncio
import ipaddress
import time

from anyio import to_thread
from fastapi import Request

from genetempo.core.errors import InputError
from genetempo.services import keys, projects
from genetempo.services.errors import OverLimitError
from genetempo.services.keys import Caller, Keyring
from genetempo.services.service import Service

_READING_POSTS = ("/v1/estimates",)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Access:
    def __init__(self, service: Service, *, exposed: bool) -> None:
        """An `exposed` service can be reached from other machines, so it serves nobody without a key."""
        self._service, self._exposed = service, exposed
        self._keyring, self._read_at = Keyring({}, None), float("-inf")
        self._reading: asyncio.Task[None] | None = None
        self._minutes: dict[str, tuple[float, int]] = {}
        """By project, when its present minute ends, and its requests in it."""

    async def admit(self, request: Request) -> Caller | None:
        """Raises if the request is refused. The pages and health checks are for anyone: they get None."""
        host, path = request.headers.get("host", ""), request.scope["path"]
        # Without keys, these two checks are all that keeps a web page from using its visitor's service.
        if not self._exposed and not is_loopback(_without_port(host)) and (await self._fresh_keyring()).keyless:
            raise InputError("foreign_host", "Without API keys, the service answers only as localhost.")
        if (origin := request.headers.get("origin")) is not None and origin.partition("://")[2] != host:
            raise InputError("cross_site", "Pages of other sites may not call this service.")
        if not path.startswith(("/v1", "/metrics")):
            return None
        self._count(caller := await self.identify(request))
        if not caller.writes and request.method not in ("GET", "HEAD") and path not in _READING_POSTS:
            raise InputError("read_only", "This key may only read.")
        if path.startswith("/metrics") and caller.key_id and caller.project != projects.OPERATOR:
            raise InputError("operator_only", f"The metrics cover all projects. Use a key of {projects.OPERATOR}.")
        return caller

    def admits_nobody(self) -> bool:
        keyring = keys.keyring(self._service)
        return not keyring.callers and (self._exposed or not keyring.keyless)

    async def identify(self, request: Request) -> Caller:
        keyring = await self._fresh_keyring()
        if keyring.keyless and not self._exposed:
            return keyring.keyless
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (caller := keyring.holder_of(key.strip())) is None:
            message = "Send a valid API key as the header Authorization: Bearer KEY. genetempo keys create makes one."
            raise InputError("unauthorized", message)
        return caller

    async def _fresh_keyring(self) -> Keyring:
        """All who wait share one reading and, if the database is away, its failure."""
        asked = time.monotonic()
        while asked - self._read_at > keys.FRESH_SECONDS:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read_keyring())
            await asyncio.shield(self._reading)
        return self._keyring

    async def _read_keyring(self) -> None:
        started = time.monotonic()
        self._keyring, self._read_at = await to_thread.run_sync(keys.keyring, self._service), started

    def _count(self, caller: Caller) -> None:
        moment, most = time.monotonic(), caller.requests_per_minute
        ends, made = self._minutes.get(caller.project, (moment, 0))
        if moment >= ends:
            ends, made = moment + 60, 0
        self._minutes[caller.project] = ends, made + 1
        if most is not None and made >= most:
            message = f"This project may make {most:,} requests a minute. To follow a job, use wait or events."
            raise OverLimitError("rate_limit", message, ends - moment)


def _without_port(host: str) -> str:
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower()
