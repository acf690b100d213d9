"""A file to read: its bytes and its text, within the limits, and its name on whatever goes wrong."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple
from unicodedata import normalize

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, clip
from genetempo.core.formats.options import Limits, ReadOptions

ZIP = b"PK\x03\x04"
_PIECE = 1 << 18  # decoded and checked while it is in the processor's cache


class Source(NamedTuple):
    """A file that is stored under another name than the one its owner knows it by."""

    path: str | os.PathLike[str]
    name: str


def suffix(name: str) -> str:
    """In lower case, and without `.gz`."""
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


class FileError(InputError):
    """An error that already says which file it is about."""


@contextmanager
def about(name: str) -> Iterator[None]:
    """Put the file's name before any refusal."""
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(error.code, f"{name}: {error.message}", lines=error.lines) from None


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Around a library that decodes untrusted bytes: damage can surface there as any exception, or as a panic."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        cause = clip(str(error).partition("\n")[0], 120)
        raise InputError("damaged_file", f"This cannot be read as {what} ({cause}). Save or copy it again.") from error


def zip_entries(stream: IO[bytes], limits: Limits) -> list[zipfile.ZipInfo]:
    with parsing("a zip file"), zipfile.ZipFile(stream) as archive:
        entries = archive.infolist()
    limits.check("max_unpacked_bytes", sum(entry.file_size for entry in entries))
    stream.seek(0)
    return entries


class _Metered(io.RawIOBase):
    """Counts bytes as they are unpacked, since a gzip file's own word on its size proves nothing."""

    def __init__(self, stream: gzip.GzipFile, limits: Limits) -> None:
        self.stream, self.limits, self.total = stream, limits, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.stream.readinto(buffer)
        self.total += size
        self.limits.check("max_unpacked_bytes", self.total)
        return size


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    options: ReadOptions
    limits: Limits

    @cached_property
    def start(self) -> bytes:
        """The first bytes of the content."""
        with self.binary() as stream:
            return stream.read(4096)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The content, unpacked. It is seekable only if the file is not compressed."""
        try:
            with self.path.open("rb") as stream:
                self.limits.check("max_bytes", os.fstat(stream.fileno()).st_size)
                if stream.peek(2).startswith(b"\x1f\x8b"):
                    yield io.BufferedReader(_Metered(gzip.GzipFile(fileobj=stream), self.limits))
                else:
                    yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError("damaged_file", "The gzip data is damaged or cut short. Copy the file again.") from None
        except OSError as error:
            raise InputError("unreadable_file", f"{error.strerror or error}. Check the path.") from None

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        with self.binary() as stream:
            yield stream if stream.seekable() else io.BytesIO(stream.read())

    @contextmanager
    def text(self) -> Iterator["Text"]:
        try:
            with self.binary() as stream:
                yield Text(io.TextIOWrapper(stream, self.options.encoding), self.limits)
        except UnicodeError:
            message = (
                f"This is not {self.options.encoding.removesuffix('-sig')} text. Save it as UTF-8, or give the option "
                "encoding (cp1252 for Excel's CSV, utf-16 for its Unicode text)."
            )
            raise InputError("not_text", message) from None


class Text:
    """A stream of text, by the line or by the block. `line` counts the lines given out."""

    def __init__(self, stream: IO[str], limits: Limits) -> None:
        self.stream, self.limits, self.line = stream, limits, 0

    def __iter__(self) -> "Text":
        return self

    def __next__(self) -> str:
        if not (line := self._rest_of_line()):
            raise StopIteration
        self.line += 1
        self.limits.check("max_cells", self.line)
        return _checked(line)

    def block(self, size: int) -> bytes:
        """About `size` bytes of whole lines in UTF-8, the last with its line end; none at the end of the file."""
        block = io.BytesIO()
        while block.tell() < size and (piece := self._piece(_PIECE).encode()):
            block.write(piece)
            self.line += occurrences(piece, "\n")
        return block.getvalue()

    def remaining(self) -> Iterator[str]:
        """The other lines, faster than one by one since it reads ahead."""
        while piece := self._piece(io.DEFAULT_BUFFER_SIZE):
            lines = piece.split("\n")[:-1]
            self.line += len(lines)
            self.limits.check("max_cells", self.line)
            yield from (line + "\n" for line in lines)

    def _piece(self, size: int) -> str:
        if not (piece := self.stream.read(min(size, self.limits.max_line_bytes))):
            return ""
        piece += self._rest_of_line(len(piece) - piece.rfind("\n") - 1)
        return _checked(piece if piece.endswith("\n") else piece + "\n")

    def _rest_of_line(self, begun: int = 0) -> str:
        rest = self.stream.readline(self.limits.max_line_bytes + 1)
        self.limits.check("max_line_bytes", begun + len(rest) - rest.endswith("\n"))
        return rest


def occurrences(block: bytes, character: str) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError("not_text", "This holds NUL bytes, so it is not plain text. Export it again as TSV or CSV.")
    return plain(text)


def plain(text: str) -> str:
    """Labels that look the same must be the same: one form of each accent, and one of the space."""
    return text if text.isascii() else normalize("NFC", text).replace("\xa0", " ")
