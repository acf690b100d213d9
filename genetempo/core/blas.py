"""Keep linear algebra to one thread while an algorithm runs, as the service's processes do.

Its own threads would compete with the runner's, and the order of their sums would change a result's last digits.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

_lock, _limit = threading.Lock(), ExitStack()
_callers = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last of several calls at once puts it back."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # it has a BLAS of its own, which kernels use
    return ThreadpoolController()
