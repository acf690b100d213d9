"""The API's share of a compute process: reading uploads, and turning data sets into downloads, rows and reports."""

from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel

from genetempo.core.formats import Source, read, write
from genetempo.core.formats.options import Limits
from genetempo.core.kinds.table import json_type
from genetempo.core.where import filter_rows
from genetempo.reports.crate import write_crate
from genetempo.reports.dossier import Dossier
from genetempo.services.blobs import BlobStore
from genetempo.services.stored import Stored, load, store

Role = Literal["file", "samples", "ontology", "id_map"]
MOST_CELLS_A_PAGE = 1_000_000


class Original(BaseModel):
    """An uploaded file, kept as it came."""

    role: Role
    name: str
    digest: str
    size_bytes: int


class Arrival(BaseModel):
    """An uploaded file in a temporary folder. It is kept only if it can be read."""

    role: Role
    name: str
    path: Path


class ReadFiles(BaseModel):
    task: Literal["read_files"] = "read_files"
    kind: str
    files: list[Original | Arrival]
    options: dict[str, Any]
    limits: Limits


class FilesRead(BaseModel):
    stored: Stored
    upload: dict[str, Any]


class Export(BaseModel):
    task: Literal["export"] = "export"
    digest: str
    format: str
    path: Path


class WriteDossier(BaseModel):
    task: Literal["write_dossier"] = "write_dossier"
    dossier: Dossier
    form: Literal["report", "crate"]
    path: Path


class ReadRows(BaseModel):
    task: Literal["read_rows"] = "read_rows"
    digest: str
    where: list[str]
    offset: int
    limit: int


class Files:
    def __init__(self, blobs: BlobStore) -> None:
        self._blobs = blobs
        self._frame = lru_cache(maxsize=1)(lambda digest: load(blobs, digest).to_frame())  # for the next page

    def read(self, task: ReadFiles) -> FilesRead:
        with TemporaryDirectory(prefix="genetempo-") as folder:
            sources = [self._source(file, Path(folder, str(number))) for number, file in enumerate(task.files)]
            main = [source for source, file in zip(sources, task.files, strict=True) if file.role == "file"]
            companions = {file.role: source for source, file in zip(sources, task.files, strict=True)}
            del companions["file"]
            data = read(main, task.kind, limits=task.limits, **companions, **task.options)
        assert data.reading is not None
        upload = data.reading.model_dump(mode="json") | {
            "options": task.options,
            "files": [self._keep(file).model_dump() for file in task.files],
        }
        return FilesRead(stored=store(self._blobs, data), upload=upload)

    def _source(self, file: Original | Arrival, spare: Path) -> Source:
        if isinstance(file, Arrival):
            return Source(file.path, file.name)
        self._blobs.save(file.digest, spare)
        return Source(spare, file.name)

    def _keep(self, file: Original | Arrival) -> Original:
        if isinstance(file, Original):
            return file
        with file.path.open("rb") as content:
            return Original(role=file.role, name=file.name, **self._blobs.put(content)._asdict())

    def export(self, task: Export) -> None:
        if task.format == "gt":
            self._blobs.save(task.digest, task.path)
        else:
            write(load(self._blobs, task.digest), task.path, task.format)

    def write_dossier(self, task: WriteDossier) -> None:
        if task.form == "crate":
            write_crate(task.dossier, self._blobs.open, task.path)
        else:
            task.path.write_text(task.dossier.report(self._blobs.open), encoding="utf-8")

    def rows(self, task: ReadRows) -> dict[str, Any]:
        frame = filter_rows(self._frame(task.digest), task.where)
        page = frame.slice(task.offset, min(task.limit, max(1, MOST_CELLS_A_PAGE // max(1, frame.width))))
        end = task.offset + len(page)
        return {
            "columns": {name: json_type(dtype) for name, dtype in frame.schema.items()},
            "total": len(frame),
            "items": page.to_dicts(),
            "next_cursor": str(end) if end < len(frame) else None,
        }
