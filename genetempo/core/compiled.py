"""The one way that kernels are compiled: serial, without the GIL, and cached on disk."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use. Threads belong to the runner, so it releases the GIL."""
    config: Any = numba.config
    shared, config.CACHE_DIR = config.CACHE_DIR, _cache_folder()
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:  # numba has read the folder by now; the caller's own numba code keeps its setting
        config.CACHE_DIR = shared


@cache
def _cache_folder() -> str:
    """Name the folder after all kernel sources: numba misses edits to a callee in another file."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    compiled = b"".join(source for source in sources if b"@kernel" in source or b"@intrinsic" in source)
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("genetempo"))
    folder = root / f"kernels-{hashlib.sha256(compiled).hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # no writable home, as on some compute nodes: numba would refuse to import
        return tempfile.mkdtemp(prefix="genetempo-kernels-")
    return str(folder)
