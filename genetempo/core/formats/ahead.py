"""Parse on threads, a little ahead of whoever takes the results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from genetempo.core.journal import Note, journal, note

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_AT_ONCE = 2  # so that polars, which has threads of its own, never waits for Python


def map_ahead(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """As `map`: results, notes and the first error of `work` come in the order of `items`."""

    def run(item: Item) -> tuple[Outcome, list[Note]]:
        with journal() as own:
            return work(item), own.notes

    def taken() -> Outcome:
        outcome, notes = pending.popleft().result()
        for said in notes:
            note(said.code, said.message, lines=said.lines, caution=said.caution)
        return outcome

    items = iter(items)
    if len(first := list(islice(items, 2))) < 2:
        yield from map(work, first)
        return
    pending: deque[Future[tuple[Outcome, list[Note]]]] = deque()
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(run, item))
            if len(pending) > _AT_ONCE:
                yield taken()
        while pending:
            yield taken()
