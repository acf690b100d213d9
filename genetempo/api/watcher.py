"""Hold many requests until their jobs move or end, with one query for them all and no connection held."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from anyio import to_thread
from sqlalchemy.exc import SQLAlchemyError

from genetempo.services.service import Service
from genetempo.services.watching import marks

_QUICKEST, _SLOWEST = 0.004, 0.1
_SHARE_OF_WAIT = 0.03  # the news of a job's end is at most this much of its run late
_EACH_WAITER = 0.0002  # a crowd makes the query slow, so it is asked less often
ENDED = object()


@dataclass(eq=False)
class _Waiter:
    work_id: str
    seen: object
    """The mark that is no news, or `ENDED` if only the end is."""
    told: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: set[_Waiter] = set()
        self._arrived, self._newest = asyncio.Event(), 0.0
        self.closed = False

    async def wait(self, work_id: str, seconds: float, seen: object = ENDED) -> object:
        """Until a job or pipeline ends or, given a mark that this returned before, moves from it."""
        if self.closed:
            return seen
        self._waiting.add(waiter := _Waiter(work_id, seen))
        self._newest = time.monotonic()
        self._arrived.set()
        try:
            await _wait_for(waiter.told, seconds)
        finally:
            self._waiting.remove(waiter)
        return waiter.seen

    def close(self) -> None:
        """Let everyone go, so that the server can stop."""
        self.closed = True
        for waiter in self._waiting:
            waiter.told.set()

    async def run(self) -> None:
        while True:
            if not self._waiting:
                await self._arrived.wait()
            await asyncio.sleep(min(_SLOWEST, _QUICKEST + _EACH_WAITER * len(self._waiting)))
            self._arrived.clear()
            asked = list(self._waiting)
            with suppress(SQLAlchemyError):  # the waiters stay, and the next round asks again
                unfinished = await to_thread.run_sync(marks, self._service, {waiter.work_id for waiter in asked})
                for waiter in asked:
                    if (mark := unfinished.get(waiter.work_id)) is None or waiter.seen not in (ENDED, mark):
                        waiter.seen = mark
                        waiter.told.set()
            await _wait_for(self._arrived, min(_SLOWEST, _SHARE_OF_WAIT * (time.monotonic() - self._newest)))


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
