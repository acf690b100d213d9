"""`genetempo rerun`: repeat the jobs of a crate, and check that they give what they gave."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from polars.testing import assert_frame_equal
from pydantic import BaseModel, Field, ValidationError

from genetempo.cli.output import progress_bar
from genetempo.cli.text import printable
from genetempo.core import catalogue
from genetempo.core.errors import InputError
from genetempo.core.formats.options import Limits
from genetempo.core.kinds import Kind, each_input
from genetempo.core.kinds.archive import digest, scratch_file, sha256, unpack
from genetempo.reports.crate import JOBS, METADATA, Jobs
from genetempo.reports.dossier import Entry


class _Entity(BaseModel):
    id: str = Field(alias="@id")
    sha256: str | None = None


class _Metadata(BaseModel):
    graph: list[_Entity] = Field(alias="@graph")


def rerun(path: Path) -> bool:
    """Print a line for each output. Whether all are identical."""
    try:
        with zipfile.ZipFile(path) as archive:
            crate = _Crate(archive)
            return all([crate.repeat(job) for job in crate.jobs.jobs])  # noqa: C419  (every job, also after one differs)
    except (zipfile.BadZipFile, zlib.error, ValidationError) as fault:
        raise InputError(
            "invalid_data", f"{path} is not a whole crate of genetempo's: {str(fault).splitlines()[0]}"
        ) from None


class _Crate:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        if (size := sum(entry.file_size for entry in archive.infolist())) > (most := 20 * Limits().max_unpacked_bytes):
            raise InputError("too_large", f"The crate unpacks to {size:,} bytes, and the limit is {most:,}.")
        with self._open(METADATA) as file:
            entities = _Metadata.model_validate_json(file.read()).graph
        for entity in entities:
            if entity.sha256 is not None and not entity.id.startswith("#"):  # those are no files
                self._check(unquote(entity.id), entity.sha256)
        with self._open(JOBS) as file:
            self.jobs = Jobs.model_validate_json(file.read())

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self._archive.NameToInfo:
            raise InputError("invalid_data", f"The crate lacks {name}. Use the zip as genetempo wrote it.")
        with self._archive.open(name) as packed, scratch_file() as file:
            shutil.copyfileobj(packed, file, 1 << 20)
            file.seek(0)
            yield file

    def _check(self, name: str, expected: str) -> None:
        with self._open(name) as file:
            if sha256(file) != expected:
                raise InputError("invalid_data", f"{name} has been changed: it does not have the crate's checksum.")

    def _load(self, stored: str) -> Kind:
        if stored not in self.jobs.files:
            raise InputError(
                "missing_input", "An input had been deleted when the crate was made, so it cannot be rerun."
            )
        self._check(self.jobs.files[stored], stored)
        with self._open(self.jobs.files[stored]) as file:
            return unpack(file)

    def repeat(self, job: Entry) -> bool:
        then, algorithm = job.provenance, catalogue.find(job.provenance.algorithm)
        with progress_bar(job.name or algorithm.name) as report:
            result = algorithm.run(each_input(then.inputs, self._load), job.requested, report=report)
        same = True
        for name in dict.fromkeys([*then.outputs, *result.outputs]):
            both = name in then.outputs and name in result.outputs
            verdict = _compare(self._load(then.outputs[name]), result.outputs[name]) if both else "differs"
            print(printable(f"{job.name or algorithm.name}.{name}: {verdict}"))
            same &= verdict == "identical"
        now = result.provenance.versions | {algorithm.name: str(algorithm.version)}
        for name, version in (then.versions | {algorithm.name: str(then.algorithm_version)}).items():
            if not same and now.get(name) != version:
                print(printable(f"  {name} was version {version}, and is {now.get(name)}"))
        return same


def _compare(then: Kind, now: Kind) -> str:
    if digest(then) == digest(now):  # both as this release writes them
        return "identical"
    try:
        assert_frame_equal(then.to_frame(), now.to_frame(), rel_tol=1e-6, abs_tol=1e-12)
    except AssertionError:
        return "differs"
    return "differs, though its table is equal to 6 digits"
