"""Lookups that arrive together share one query and one trip to a thread, which are most of a poll's cost."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Any

from anyio import to_thread


class Batches:
    """One query runs at a time. A lookup joins the next, so it never gets an answer older than itself."""

    def __init__(self, find: Callable[[Collection[str]], Mapping[str, Any]]) -> None:
        self._find, self._turn = find, asyncio.Lock()
        self._ids: set[str] = set()
        self._next: asyncio.Task[Mapping[str, Any]] | None = None

    async def get(self, id_: str) -> Any:
        """None if there is no such thing."""
        self._ids.add(id_)
        self._next = self._next or asyncio.create_task(self._query())
        return (await asyncio.shield(self._next)).get(id_)

    async def _query(self) -> Mapping[str, Any]:
        async with self._turn:
            ids, self._ids, self._next = self._ids, set(), None
            return await to_thread.run_sync(self._find, ids)
