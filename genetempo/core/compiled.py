"""The one way that kernels are compiled: serial, without the GIL, and cached on disk."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import cpu_target
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use. Threads belong to the runner, so it releases the GIL."""
    config: Any = numba.config
    shared, config.CACHE_DIR = config.CACHE_DIR, _cache_folder(function.__module__)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:  # numba has read the folder by now; the caller's own numba code keeps its setting
        config.CACHE_DIR = shared


def warm_up() -> None:
    """Do what numba would do at the first call of any kernel, which takes a third of a second."""
    cpu_target.target_context.refresh()


@cache
def _sources(module: str) -> bytes:
    """A module's source, and that of the kernel files that it imports, directly or through each other."""
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    if not re.search(rb"@(kernel|intrinsic)", source):
        return b""
    imports = re.findall(r"^from (genetempo\S*) import (\([^)]*|.*)", source.decode(), re.MULTILINE)
    named = [f"{home}.{name}" for home, names in imports for name in re.findall(r"\w+", names)]
    return source + b"".join(map(_sources, [home for home, _ in imports] + named))


@cache
def _cache_folder(module: str) -> str:
    """Name the folder after every source that the module's kernels can call: numba misses edits to other files."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("genetempo"))
    folder = root / f"kernels-{hashlib.sha256(_sources(module)).hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # no writable home, as on some compute nodes: numba would refuse to import
        return tempfile.mkdtemp(prefix="genetempo-kernels-")
    return str(folder)
