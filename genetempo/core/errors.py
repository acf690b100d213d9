"""The error that the caller can put right, and helpers for wording it."""

from collections.abc import Iterable, Sequence, Sized
from itertools import islice
from typing import Any


class InputError(ValueError):
    """Something is wrong with the data or the request. `code` is stable; the message says what to change."""

    def __init__(self, code: str, message: str, *, lines: Iterable[int] = (), pointer: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message = code, message
        self.lines: Sequence[int] = [int(line) for line in islice(lines, 100)]
        self.pointer = pointer  # the JSON pointer of the request's faulty field

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it comes back from a process pool, whatever its constructor takes."""
        return type(self).__new__, (type(self), self.message), vars(self)


def bad_parameter(name: str, message: str) -> InputError:
    return InputError("invalid_parameter", message, pointer=f"/params/{name}")


def examples(items: Iterable[object], most: int = 5) -> str:
    """List the first few items, and count the rest: `'a', 'b' and 7 more`."""
    shown = [repr(clip(item)) if isinstance(item, str) else str(item) for item in islice(items, most)]
    rest = len(items) - len(shown) if isinstance(items, Sized) else 0
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def clip(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """`1 gene`, `2,500 genes`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
