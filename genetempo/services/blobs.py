"""Bulk data, addressed by SHA-256, in a folder or an object store."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from genetempo.core.errors import InputError
from genetempo.core.kinds.archive import scratch_file, sha256

_MARKER = "genetempo"


class Blob(NamedTuple):
    digest: str
    size_bytes: int


class BlobStore:
    """Blobs are kept while a data set needs them. Those put under a job are its shards, and go when it ends."""

    def __init__(self, url: str) -> None:
        try:
            self._store = from_url(url, mkdir=True) if url.startswith("file:") else from_url(url)
        except (BaseError, OSError, ValueError) as fault:
            message = f"The blob store {url} cannot be opened: {str(fault).splitlines()[0]}. Check GENETEMPO_STORE_URL."
            raise InputError("invalid_setting", message) from None
        self._folder = self._store.prefix if isinstance(self._store, LocalStore) else None

    def put(self, file: IO[bytes], job_id: str | None = None) -> Blob:
        digest, size = sha256(file), file.seek(0, os.SEEK_END)
        file.seek(0)
        key = _key(digest, job_id)
        self._store.put(key, file)
        if job_id is None and self._folder:
            with (self._folder / key).open("r+b") as written:
                os.fsync(written.fileno())  # a row will point here, and rows survive a power cut
        return Blob(digest, size)

    def build(self, write: Callable[[IO[bytes]], object], job_id: str | None = None) -> Blob:
        """Store what `write` writes."""
        with scratch_file() as file:
            write(file)
            return self.put(file, job_id)

    def open(self, digest: str, job_id: str | None = None) -> IO[bytes]:
        key = _key(digest, job_id)
        file = (self._folder / key).open("rb") if self._folder else scratch_file()
        if not self._folder:
            file.writelines(self._store.get(key))
        if sha256(file) != digest:
            file.close()
            raise OSError(f"The stored blob {digest} is damaged.")
        return file

    def save(self, digest: str, path: Path) -> None:
        with self.open(digest) as blob, path.open("wb") as copy:
            shutil.copyfileobj(blob, copy, 1 << 20)

    def mark(self) -> None:
        """Leave a sign by which the other processes of a cluster know that they have the right store."""
        self._store.put(_MARKER, b"This is a genetempo blob store.")

    def is_marked(self) -> bool:
        return self._written_at(_MARKER) is not None

    def written_at(self, digest: str) -> float | None:
        """None if the blob is not there."""
        return self._written_at(_key(digest, None))

    def _written_at(self, key: str) -> float | None:
        try:
            return self._store.head(key)["last_modified"].timestamp()
        except FileNotFoundError:
            return None

    def kept_since_before(self, moment: float) -> Iterator[list[str]]:
        """The digests of old blobs, in batches."""
        for batch in self._store.list("sha256", chunk_size=1000):
            yield [entry["path"].rpartition("/")[2] for entry in batch if entry["last_modified"].timestamp() < moment]

    def jobs_with_shards(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self._store.list_with_delimiter("shards")["common_prefixes"]]

    def discard(self, digest: str) -> None:
        with suppress(FileNotFoundError):
            self._store.delete(_key(digest, None))

    def discard_fragments(self, moment: float) -> None:
        """In a folder, a writer that was killed leaves a file that no listing shows."""
        for path in self._folder.glob("*/*/*#*") if self._folder else ():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < moment:
                    path.unlink()

    def discard_shards(self, job_id: str) -> None:
        folder = f"shards/{job_id}"
        with suppress(BaseError, OSError):  # another worker may be doing the same
            self._store.delete([entry["path"] for entry in self._store.list(folder).collect()])
            if self._folder:
                (self._folder / folder).rmdir()


def _key(digest: str, job_id: str | None) -> str:
    return f"sha256/{digest[:2]}/{digest}" if job_id is None else f"shards/{job_id}/{digest}"
