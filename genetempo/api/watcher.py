"""Hold many requests until their jobs end, with one query for them all and no connection held."""

import asyncio
import time
from contextlib import suppress

from anyio import to_thread
from sqlalchemy.exc import SQLAlchemyError

from genetempo.services import jobs
from genetempo.services.service import Service

_QUICKEST, _SLOWEST = 0.004, 0.1
_SHARE_OF_WAIT = 0.03  # the news of a job's end is at most this much of its run late


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[asyncio.Event, str] = {}
        self._arrived, self._newest = asyncio.Event(), 0.0
        self._closed = False

    async def wait(self, job_id: str, seconds: float) -> None:
        if self._closed:
            return
        ended = asyncio.Event()
        self._waiting[ended], self._newest = job_id, time.monotonic()
        self._arrived.set()
        try:
            await _wait_for(ended, seconds)
        finally:
            del self._waiting[ended]

    def close(self) -> None:
        """Let everyone go, so that the server can stop."""
        self._closed = True
        for ended in self._waiting:
            ended.set()

    async def run(self) -> None:
        while True:
            if not self._waiting:
                await self._arrived.wait()
            await asyncio.sleep(_QUICKEST)
            self._arrived.clear()
            asked = dict(self._waiting)
            with suppress(SQLAlchemyError):  # the waiters stay, and the next round asks again
                running = await to_thread.run_sync(jobs.unfinished, self._service, set(asked.values()))
                for ended, job_id in asked.items():
                    if job_id not in running:
                        ended.set()
            await _wait_for(self._arrived, min(_SLOWEST, _SHARE_OF_WAIT * (time.monotonic() - self._newest)))


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
