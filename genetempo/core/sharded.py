"""A long computation as independent parts and a merge, and the library's way of running one."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from genetempo.core.errors import InputError

Arrays = Mapping[str, np.ndarray]
Outputs = TypeVar("Outputs", covariant=True)


@dataclass(frozen=True)
class Sharded(Generic[Outputs]):
    """A plan: `run` each of the `parts` anywhere, then `merge` their arrays, which arrive in the parts' order.

    With `then`, the merge returns arrays too. They are stored, and `then` turns them into the next stage's plan.
    Every worker rebuilds a plan by calling the algorithm and each `then` again, so keep both cheap and deterministic.
    """

    parts: Sequence[Any]
    run: Callable[[Any], Arrays]
    merge: Callable[[Iterator[Arrays]], Any]
    then: "Callable[[Arrays], Sharded[Outputs]] | None" = None
    label: str = "computing"
    share: float = 0.5
    """With `then`: this stage's rough share of the work that is left, for progress and the size of shards."""


class Progress(NamedTuple):
    stage: str
    done: int
    total: int
    fraction: float  # of the whole job


def stage_span(plan: Sharded[Any], start: float) -> float:
    """The fraction of the whole job that a stage covers, when the stages before it covered `start`."""
    return (1 - start) * (plan.share if plan.then else 1.0)


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of `size`."""
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


def concatenate(parts: Iterator[Arrays]) -> dict[str, np.ndarray]:
    """The merge that joins each named array along its first axis."""
    collected = list(parts)
    return {name: np.concatenate([part[name] for part in collected]) for name in collected[0]}


def available_threads() -> int:
    """`GENETEMPO_THREADS`, or else the cores that this process may use."""
    setting = os.environ.get("GENETEMPO_THREADS", "").strip()
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError("invalid_setting", f"GENETEMPO_THREADS must be a whole number from 1 up, not {setting!r}.")
    return int(setting)


def run_plan(plan: Any, threads: int, report: Callable[[Progress], None] = lambda _: None) -> Any:
    """Run every stage of `plan` in this process. Anything but a plan is already the result."""
    start = 0.0
    while isinstance(plan, Sharded):
        merged = plan.merge(_stream(plan, threads, start, report))
        start += stage_span(plan, start)
        plan = plan.then(merged) if plan.then else merged
    return plan


def _stream(plan: Sharded[Any], threads: int, start: float, report: Callable[[Progress], None]) -> Iterator[Arrays]:
    total, span = len(plan.parts), stage_span(plan, start)
    results = map(plan.run, plan.parts) if threads == 1 else _on_threads(plan, threads)
    report(Progress(plan.label, 0, total, start))
    for done, arrays in enumerate(results, 1):
        report(Progress(plan.label, done, total, start + span * done / total))
        yield arrays


def _on_threads(plan: Sharded[Any], threads: int) -> Iterator[Arrays]:
    """Run only a little ahead of the merge, so that memory holds a few results and not all."""
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Arrays]]()
    try:
        for part in plan.parts:
            pending.append(pool.submit(plan.run, part))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
