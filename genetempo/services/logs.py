"""The service's log: a JSON object a line on standard error, with the ids of what it was working on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

log = logging.getLogger("genetempo")
_ids: ContextVar[dict[str, str] | None] = ContextVar("ids", default=None)


def start(level: str = "WARNING") -> None:
    """Other libraries get a word in only when something is wrong."""
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter(["levelname", "name", "process", "message"], rename_fields=names, timestamp="time")
    )
    handler.addFilter(_add_ids)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(level)


def ids() -> dict[str, str]:
    return _ids.get() or {}


@contextmanager
def about(**more: str) -> Iterator[None]:
    """Add these ids to every line that the enclosed code logs."""
    token = _ids.set(ids() | more)
    try:
        yield
    finally:
        _ids.reset(token)


def _add_ids(record: logging.LogRecord) -> bool:
    vars(record).update(ids())
    return True
