"""The stored form of a kind, also the `.gt` file: an uncompressed zip of NumPy and Parquet files. No pickles.

`manifest.json` holds the format version, the kind and the fields that are plain values. Each other field is an
entry named after it. Equal data gives equal bytes, so the archive's SHA-256 identifies the data.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from tempfile import SpooledTemporaryFile
from typing import IO, Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.kinds import KINDS, Kind

FORMAT_VERSION = 1
_DIGESTS: WeakKeyDictionary[Kind, tuple[str, list[Any]]] = WeakKeyDictionary()


def write_fields(values: Mapping[str, Any], file: IO[bytes]) -> None:
    manifest = {"format_version": FORMAT_VERSION}
    with zipfile.ZipFile(file, "w") as archive:
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                with archive.open(_entry(f"{name}.npy"), "w", force_zip64=True) as entry:
                    np.save(entry, value, allow_pickle=False)
            elif isinstance(value, pl.Series):
                archive.writestr(_entry(f"{name}.series.parquet"), _parquet(value.to_frame()))
            elif isinstance(value, pl.DataFrame):
                archive.writestr(_entry(f"{name}.parquet"), _parquet(value))
            else:
                manifest[name] = value
        archive.writestr(_entry("manifest.json"), json.dumps(manifest))


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, not now
    entry.create_system = 3  # otherwise it differs on Windows
    return entry


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.rechunk().write_parquet(buffer, compression="lz4", statistics=False, row_group_size=1 << 20)
    return buffer.getvalue()


def read_fields(file: IO[bytes]) -> dict[str, Any]:
    with zipfile.ZipFile(file) as archive:
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
            raise InputError("invalid_data", "This .gt file was zipped again. Use it as genetempo wrote it.")
        values: dict[str, Any] = json.loads(archive.read("manifest.json"))
        if values.pop("format_version") > FORMAT_VERSION:
            raise InputError("newer_format", "This data was written by a newer genetempo. Upgrade to read it.")
        for entry in archive.namelist():
            name, _, suffix = entry.partition(".")
            if suffix == "npy":
                with archive.open(entry) as stream:
                    values[name] = np.lib.format.read_array(stream, allow_pickle=False)
            elif suffix.endswith("parquet"):
                frame = pl.read_parquet(archive.read(entry))
                values[name] = frame if suffix == "parquet" else frame.to_series()
    return values


def pack(data: Kind, file: IO[bytes]) -> None:
    stored = {field.name: getattr(data, field.name) for field in fields(data) if field.name != "reading"}
    write_fields({"kind": data.kind} | stored, file)


def unpack(file: IO[bytes]) -> Kind:
    values = read_fields(file)
    for value in values.values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False  # so that the kind takes it without a copy
    return KINDS[values.pop("kind")](**values)


def scratch_file() -> IO[bytes]:
    """Somewhere to build an archive: in memory while it is small."""
    return SpooledTemporaryFile(max_size=64 << 20)


def sha256(file: IO[bytes]) -> str:
    """Hash all of `file`, and leave it at its start."""
    file.seek(0)
    hashed = hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256")
    file.seek(0)
    return hashed.hexdigest()


def digest(data: Kind) -> str:
    """It is remembered. Arrays are read-only, but frames can be edited in place, so it is kept with their clones."""
    values = (getattr(data, field.name) for field in fields(data))
    frames: list[Any] = [value.clone() for value in values if isinstance(value, pl.DataFrame | pl.Series)]
    known, earlier = _DIGESTS.get(data, ("", []))
    if not known or not all(now.equals(then) for now, then in zip(frames, earlier, strict=True)):
        with scratch_file() as file:
            pack(data, file)
            known = sha256(file)
        _DIGESTS[data] = known, frames
    return known
