"""Routes for data sets."""

import shutil
from collections.abc import AsyncIterator
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Depends, File, Form, Query, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, ValidationError

from genetempo.api import schemas
from genetempo.api.context import Context, Cursor, Limit, Running
from genetempo.api.problems import documented
from genetempo.core.errors import InputError
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.writers import FORMATS
from genetempo.services import datasets
from genetempo.services.errors import ConflictError
from genetempo.worker.files import Arrival, Export, FilesRead, Original, ReadFiles, ReadRows, Role

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=documented(404, 422))
uploads = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=documented(413, 422))

FormatName: Any = Literal[tuple(FORMATS)]


async def _temporary_folder() -> AsyncIterator[Path]:
    with TemporaryDirectory(prefix="genetempo-") as folder:
        yield Path(folder)


Folder = Annotated[Path, Depends(_temporary_folder)]


@uploads.post("", status_code=201, response_model=schemas.Dataset)
async def create_dataset(
    context: Context,
    folder: Folder,
    response: Response,
    file: Annotated[list[UploadFile], File(description="The data. Repeat it for formats with a file per sample.")],
    kind: Annotated[schemas.KindName, Form()],
    samples: Annotated[UploadFile | None, File(description="A sample sheet.")] = None,
    ontology: Annotated[UploadFile | None, File(description="An ontology to propagate gene sets along.")] = None,
    id_map: Annotated[UploadFile | None, File(description="A table that renames ids.")] = None,
    options: Annotated[str, Form(description="Reading options, as a JSON object (see ReadOptions).")] = "{}",
) -> Any:
    """Upload a data set. The answer says how it was read."""
    try:
        chosen = ReadOptions.model_validate_json(options)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        message = f"{'.'.join(map(str, ('options', *fault['loc'])))}: {fault['msg']}."
        raise InputError("invalid_option", message, pointer="/options") from None
    companions: dict[Role, UploadFile | None] = {"samples": samples, "ontology": ontology, "id_map": id_map}
    given: list[tuple[Role, UploadFile]] = [("file", upload) for upload in file]
    given += [(role, upload) for role, upload in companions.items() if upload is not None]
    files = [await to_thread.run_sync(_set_down, *item, folder / str(number)) for number, item in enumerate(given)]
    return await _read(context, response, kind, [*files], chosen)


def _set_down(role: Role, upload: UploadFile, path: Path) -> Arrival:
    with path.open("wb") as copy:
        shutil.copyfileobj(upload.file, copy, 1 << 20)
    name = "".join(filter(str.isprintable, upload.filename or ""))[-255:]
    return Arrival(role=role, name=name or "upload", path=path)


async def _read(
    context: Running, response: Response, kind: str, files: list[Original | Arrival], options: ReadOptions
) -> Any:
    stated, limits = options.model_dump(mode="json", exclude_unset=True), context.service.settings.reading_limits
    done = FilesRead(**await context.files.ask(ReadFiles(kind=kind, files=files, options=stated, limits=limits)))
    name = PureWindowsPath(files[0].name).name
    dataset = await to_thread.run_sync(datasets.create, context.service, done.stored, name, done.upload)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return schemas.dataset_body(dataset)


class Reread(BaseModel, extra="forbid"):
    kind: schemas.KindName | None = None
    options: ReadOptions | None = None


@router.post("/{id}/reread", status_code=201, response_model=schemas.Dataset, responses=documented(409))
async def reread_dataset(context: Context, response: Response, id: str, body: Reread) -> Any:
    """Read an upload's original files again, as a new data set. The options replace the earlier ones."""
    dataset = await to_thread.run_sync(datasets.get, context.service, id)
    if dataset.upload is None:
        raise ConflictError("job_output", "This data set was made by a job, so there is no file to read again.")
    files: list[Original | Arrival] = [Original(**file) for file in dataset.upload["files"]]
    return await _read(context, response, body.kind or dataset.kind, files, body.options or ReadOptions())


@router.get("", response_model=schemas.DatasetPage)
def list_datasets(
    context: Context,
    kind: schemas.KindName | None = None,
    job_id: Annotated[str | None, Query(description="Only this job's outputs.")] = None,
    gene: Annotated[str | None, Query(description="Only modules that hold this gene.")] = None,
    term: Annotated[str | None, Query(description="Only enrichment with this term at p_adj <= 0.05.")] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Any:
    """List data sets, newest first."""
    rows, after = datasets.find(
        context.service, kind=kind, job_id=job_id, gene=gene, term=term, cursor=cursor, limit=limit
    )
    return {"items": [schemas.dataset_body(row) for row in rows], "next_cursor": after}


@router.get("/{id}", response_model=schemas.Dataset)
def get_dataset(context: Context, id: str) -> Any:
    """Describe a data set."""
    return schemas.dataset_body(datasets.get(context.service, id))


@router.get(
    "/{id}/content",
    response_class=FileResponse,
    responses={200: {"content": {form.media_type: {} for form in FORMATS.values()}}},
)
async def download_dataset(context: Context, folder: Folder, id: str, format: FormatName = "tsv") -> FileResponse:
    """Download a data set. `gt` holds everything; the tabular formats hold its flat table."""
    dataset = await to_thread.run_sync(datasets.get, context.service, id)
    await context.files.ask(Export(digest=dataset.digest, format=format, path=folder / "content"))
    return FileResponse(
        folder / "content",
        media_type=FORMATS[format].media_type,
        filename=(dataset.name.partition(".")[0] or dataset.id) + FORMATS[format].suffix,
        headers={"X-Content-Type-Options": "nosniff"},
    )


@router.get("/{id}/rows", response_model=schemas.RowPage)
async def list_rows(
    context: Context,
    id: str,
    where: Annotated[
        list[str] | None, Query(max_length=20, description="Conditions that all hold: `module=M01,M02`, `p_adj<=0.05`.")
    ] = None,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,15}$", description="The `next_cursor` of the page before.")] = "0",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Any:
    """Page through a data set's flat table, as typed JSON."""
    dataset = await to_thread.run_sync(datasets.get, context.service, id)
    return await context.files.ask(ReadRows(digest=dataset.digest, where=where or [], offset=int(cursor), limit=limit))


@router.delete("/{id}", status_code=204, responses=documented(409))
def delete_dataset(context: Context, id: str) -> None:
    """Delete an upload that no unfinished job reads."""
    datasets.remove(context.service, id)
