"""What a reader or an algorithm tells its caller beside its outputs.

Shared code calls `note` wherever it averages, fills, transforms or leaves out data, so no algorithm can forget
to pass the word on. The parts of a sharded plan run elsewhere and have no journal: note in the plan or its merge.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field


class Note(BaseModel, frozen=True):
    """One thing that was done to the data, or that a reader of the result must know."""

    code: str
    message: str
    lines: tuple[int, ...] = ()
    caution: bool = Field(default=False, description="Whether it bears on how far to trust the result.")


@dataclass
class Journal:
    notes: list[Note] = field(default_factory=list)
    settled: dict[str, Any] = field(default_factory=dict)

    def resolve(self, params: dict[str, Any]) -> dict[str, Any]:
        """`params`, with those that were left open filled in."""
        return {name: self.settled.get(name) if value is None else value for name, value in params.items()}


_current: ContextVar[Journal | None] = ContextVar("journal", default=None)


@contextmanager
def journal(resumed: Journal | None = None) -> Iterator[Journal]:
    """Collect what the enclosed code notes and settles."""
    collected = resumed or Journal()
    token = _current.set(collected)
    try:
        yield collected
    finally:
        _current.reset(token)


def note(code: str, message: str, *, lines: Iterable[int] = (), caution: bool = False) -> None:
    """Tell the caller something, once. A `caution` bears on how far to trust the result, and goes before all else."""
    entry = Note(code=code, message=message, lines=tuple(int(line) for line in islice(lines, 100)), caution=caution)
    if (collected := _current.get()) is not None and entry not in collected.notes:
        collected.notes.insert(0 if caution else len(collected.notes), entry)


def settle(**params: Any) -> None:
    """Record for the provenance the values chosen for parameters that the caller left open. Others are ignored."""
    if (collected := _current.get()) is not None:
        collected.settled.update(params)
