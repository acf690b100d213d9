"""Bulk data, addressed by SHA-256, in a folder or an object store."""

import io
import math
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any, NamedTuple

from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from genetempo.core.errors import InputError
from genetempo.core.kinds.archive import scratch_file, sha256
from genetempo.services import disks
from genetempo.services.errors import StoreUnavailableError
from genetempo.services.logs import log

_MARK = "genetempo"
# Callers try again themselves, and some hold a lock meanwhile.
_IMPATIENT: dict[str, Any] = {"retry_config": {"max_retries": 3, "retry_timeout": timedelta(seconds=10)}}


class Blob(NamedTuple):
    digest: str
    size_bytes: int


class DamagedError(OSError):
    """A blob does not match its digest."""


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except BaseError as fault:
        reason = str(fault).partition("\n")[0]
        log.warning("The blob store is unavailable: %s", reason)
        if disks.is_full(fault):
            raise InputError("disk_full", disks.MESSAGE) from None
        raise StoreUnavailableError from None


class BlobStore:
    """Blobs are kept while a data set needs them. A job's shards lie beside them, and go when it ends."""

    def __init__(self, url: str) -> None:
        try:
            self._store = from_url(url, **({"mkdir": True} if url.startswith("file:") else _IMPATIENT))
        except (BaseError, OSError, ValueError) as fault:
            message = f"The blob store {url} cannot be opened: {str(fault).splitlines()[0]}. Check GENETEMPO_STORE_URL."
            raise InputError("invalid_setting", message) from None
        self.folder = self._store.prefix if isinstance(self._store, LocalStore) else None

    def put(self, file: IO[bytes]) -> Blob:
        blob = Blob(sha256(file), file.seek(0, os.SEEK_END))
        if self.folder:
            disks.require_room(self.folder, blob.size_bytes)
        self._write(_key(blob.digest), file)
        return blob

    @_reaching()
    def _write(self, key: str, file: IO[bytes]) -> None:
        """A row will point here, and rows survive a power cut. obstore's own files might not."""
        file.seek(0)
        if self.folder is None:
            self._store.put(key, file)
            return
        (path := self.folder / key).parent.mkdir(parents=True, exist_ok=True)
        with disks.whole_file(path) as copy:
            shutil.copyfileobj(file, copy, 1 << 20)

    @_reaching()
    def _read(self, key: str) -> IO[bytes]:
        if self.folder:
            return (self.folder / key).open("rb")
        (file := scratch_file()).writelines(self._store.get(key))
        file.seek(0)
        return file

    def build(self, write: Callable[[IO[bytes]], object]) -> Blob:
        """Store what `write` writes."""
        with scratch_file() as file:
            write(file)
            return self.put(file)

    def open(self, digest: str) -> IO[bytes]:
        file = self._read(_key(digest))
        if sha256(file) != digest:
            file.close()
            raise DamagedError(f"The stored blob {digest} is damaged.")
        return file

    def save(self, digest: str, path: Path) -> None:
        with self.open(digest) as blob, path.open("wb") as copy:
            shutil.copyfileobj(blob, copy, 1 << 20)

    def put_shard(self, job_id: str, write: Callable[[IO[bytes]], object]) -> str:
        """Return its name. Shards can be large and are never shared, so they are neither hashed nor copied."""
        key = f"shards/{job_id}/{(name := secrets.token_hex(16))}"
        if self.folder is None:
            with scratch_file() as file:
                write(file)
                self._write(key, file)
            return name
        disks.require_room(self.folder)
        (path := self.folder / key).parent.mkdir(parents=True, exist_ok=True)
        with disks.whole_file(path) as file:
            write(file)
            file.flush()
            disks.require_room(self.folder)
        return name

    def open_shard(self, job_id: str, name: str) -> IO[bytes]:
        return self._read(f"shards/{job_id}/{name}")

    def mark(self, owner: str) -> None:
        self._write(_MARK, io.BytesIO(owner.encode()))

    def read_mark(self) -> str | None:
        with suppress(FileNotFoundError), self._read(_MARK) as mark:
            return mark.read().decode()
        return None

    def is_empty(self) -> bool:
        return not any(self.kept_since_before(math.inf))

    @_reaching()
    def written_at(self, digest: str) -> float | None:
        """None if the blob is not there."""
        try:
            return self._store.head(_key(digest))["last_modified"].timestamp()
        except FileNotFoundError:
            return None

    def kept_since_before(self, moment: float) -> Iterator[list[str]]:
        """The digests of old blobs, in batches."""
        with _reaching():
            for batch in self._store.list("sha256", chunk_size=1000):
                old = (entry["path"] for entry in batch if entry["last_modified"].timestamp() < moment)
                yield [path.rpartition("/")[2] for path in old]

    @_reaching()
    def jobs_with_shards(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self._store.list_with_delimiter("shards")["common_prefixes"]]

    @contextmanager
    def held(self, digest: str) -> Iterator[Callable[[], None]]:
        """Keep hold of a blob's content. What this yields puts it back, should it have been discarded wrongly."""
        key = _key(digest)
        try:
            file = self._read(key)
        except FileNotFoundError:
            yield lambda: None
        else:
            with file:
                yield lambda: self._write(key, file)

    @_reaching()
    def discard(self, digest: str) -> None:
        with suppress(FileNotFoundError):
            self._store.delete(_key(digest))

    def discard_fragments(self, moment: float) -> None:
        """In a folder, a writer that was killed leaves a file that no listing shows."""
        for path in self.folder.glob("*/*/*#*") if self.folder else ():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < moment:
                    path.unlink()

    def discard_shards(self, job_id: str) -> None:
        """Whatever this leaves is found as an orphan."""
        prefix = f"shards/{job_id}"
        if self.folder:
            shutil.rmtree(self.folder / prefix, ignore_errors=True)
        else:
            with suppress(BaseError, OSError):
                self._store.delete([entry["path"] for entry in self._store.list(prefix).collect()])


def _key(digest: str) -> str:
    return f"sha256/{digest[:2]}/{digest}"
