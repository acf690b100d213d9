"""Local disks, which fill up. Even deleting writes to the database, so adding data stops before the last byte."""

import errno
import os
import random
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

MESSAGE = "The service's disk is full. Delete data sets or jobs, or free some space, and try again."
HEADROOM_BYTES = 64 << 20
RESERVE_BYTES = 16 << 20
_SIGNS = (os.strerror(errno.ENOSPC), "quota exceeded", "database or disk is full")


def is_full(error: BaseException | None) -> bool:
    """By the words, since most libraries do not keep the number."""
    while error is not None:
        if any(sign in str(getattr(error, "orig", error)) for sign in _SIGNS):
            return True
        error = error.__cause__
    return False


def require_room(folder: Path, size_bytes: int = 0) -> None:
    if shutil.disk_usage(folder).free - size_bytes < HEADROOM_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


@contextmanager
def whole_file(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all, and survives a power cut."""
    fragment = path.with_name(f"{path.name}#{secrets.randbits(60)}")  # obstore lists no such name
    try:
        fragment.touch(mode)
        with fragment.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        fragment.replace(path)
    finally:
        fragment.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def tend_reserve(path: Path) -> None:
    """Other programs leave no headroom. So a file holds some space, and gives it up when the disk has no other."""
    free = shutil.disk_usage(path.parent).free
    if free < RESERVE_BYTES:
        path.unlink(missing_ok=True)
    elif free > HEADROOM_BYTES and not path.exists():
        with suppress(OSError):
            path.write_bytes(random.randbytes(RESERVE_BYTES))  # a file system may compress zeros away
