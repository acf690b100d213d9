"""Routes for data sets."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from anyio import to_thread
from fastapi import APIRouter, File, Form, Query, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import TypeAdapter, ValidationError

from genetempo.api import schemas
from genetempo.api.context import ByExternalId, ByMetadata, Call, Context, Cursor, Folder, Limit, Once
from genetempo.api.problems import documented
from genetempo.core.errors import InputError
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.writers import FORMATS
from genetempo.services import datasets, projects, records
from genetempo.services.errors import ConflictError
from genetempo.services.models import Dataset
from genetempo.services.records import ExternalId, Labels, Paging
from genetempo.worker.files import Arrival, Export, FilesRead, Original, ReadFiles, ReadRows, Role

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=documented(404))
uploads = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=documented(409))

FormatName: Any = Literal[tuple(FORMATS)]
Parsed = TypeVar("Parsed")
_OBJECT = TypeAdapter(dict[str, Any])


@uploads.post("", status_code=201, response_model=schemas.Dataset)
async def create_dataset(
    call: Context,
    folder: Folder,
    response: Response,
    file: Annotated[list[UploadFile], File(description="The data. Repeat it for formats with a file per sample.")],
    kind: Annotated[schemas.KindName, Form(description="What the file holds.")],
    samples: Annotated[UploadFile | None, File(description="A sample sheet.")] = None,
    ontology: Annotated[UploadFile | None, File(description="An ontology to propagate gene sets along.")] = None,
    id_map: Annotated[UploadFile | None, File(description="A table that renames ids.")] = None,
    options: Annotated[str, Form(description="A `ReadOptions` object, as JSON.")] = "{}",
    external_id: Annotated[ExternalId | None, Form()] = None,
    metadata: Annotated[str, Form(description="Any JSON object. Lists can be filtered by its items.")] = "{}",
    key: Once = None,
) -> Any:
    """Upload a data set. The answer says how it was read."""
    chosen = _options(options)
    labels = _form_value(
        "metadata", metadata, lambda text: Labels(external_id=external_id, metadata=_OBJECT.validate_json(text))
    )
    companions: dict[Role, UploadFile | None] = {"samples": samples, "ontology": ontology, "id_map": id_map}
    given: list[tuple[Role, UploadFile]] = [("file", upload) for upload in file]
    given += [(role, upload) for role, upload in companions.items() if upload is not None]
    files = [await to_thread.run_sync(_set_down, *item, folder / str(number)) for number, item in enumerate(given)]
    return await _read(call, response, kind, [*files], chosen, labels, key)


def _set_down(role: Role, upload: UploadFile, path: Path) -> Arrival:
    with path.open("wb") as copy:
        shutil.copyfileobj(upload.file, copy, 1 << 20)
    name = "".join(filter(str.isprintable, upload.filename or ""))[-255:]
    return Arrival(role=role, name=name or "upload", path=path)


def _options(text: str) -> ReadOptions:
    return _form_value("options", text, ReadOptions.model_validate_json, "invalid_option")


def _form_value(name: str, text: str, parse: Callable[[str], Parsed], code: str = "invalid_request") -> Parsed:
    try:
        return parse(text)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        place = ".".join(dict.fromkeys(map(str, (name, *fault["loc"]))))
        raise InputError(code, f"{place}: {fault['msg']}.", pointer=f"/{name}") from None


async def _read(
    call: Call,
    response: Response,
    kind: str,
    files: list[Original | Arrival],
    options: ReadOptions,
    labels: Labels,
    key: str | None,
) -> Any:
    if key is None:  # with one, this may repeat an upload that is stored already
        await to_thread.run_sync(projects.require_any_storage, call.service, call.project)
    stated, limits = options.model_dump(mode="json", exclude_unset=True), call.service.settings.reading_limits
    done = FilesRead(**await call.running.files.ask(ReadFiles(kind=kind, files=files, options=stated, limits=limits)))
    dataset = await to_thread.run_sync(
        datasets.create, call.service, call.project, done.stored, done.upload, labels, key
    )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return schemas.dataset_body(dataset)


class Reread(Labels):
    kind: schemas.KindName | None = None
    options: ReadOptions | None = None


@router.post("/{id}/reread", status_code=201, response_model=schemas.Dataset, responses=documented(409))
async def reread_dataset(call: Context, response: Response, id: str, body: Reread, key: Once = None) -> Any:
    """Read an upload's original files again, as a new data set. The options replace the earlier ones."""
    dataset = await to_thread.run_sync(datasets.get, call.service, call.project, id)
    if dataset.upload is None:
        raise ConflictError("job_output", "This data set was made by a job, so there is no file to read again.")
    files: list[Original | Arrival] = [Original(**file) for file in dataset.upload["files"]]
    given = body.model_dump(include=set(Labels.model_fields), exclude_unset=True)
    labels = Labels(**{"external_id": dataset.external_id, "metadata": dataset.meta} | given)
    # As text, like an upload's: only that parser refuses half a surrogate pair, which nothing can store.
    options = _options(json.dumps(body.options.model_dump(exclude_unset=True) if body.options else {}))
    return await _read(call, response, body.kind or dataset.kind, files, options, labels, key)


@router.get("", response_model=schemas.DatasetPage)
def list_datasets(
    call: Context,
    kind: schemas.KindName | None = None,
    job_id: Annotated[str | None, Query(description="Only this job's outputs.")] = None,
    uploaded: Annotated[bool | None, Query(description="Only uploads or, if false, only outputs.")] = None,
    external_id: ByExternalId = None,
    metadata: ByMetadata = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Any:
    """List the project's data sets, newest first."""
    equal = {"kind": kind, "job_id": job_id, "external_id": external_id}
    origin = [] if uploaded is None else [Dataset.job_id.is_(None) if uploaded else Dataset.job_id.is_not(None)]
    page = records.find(call.service, Dataset, call.project, Paging(cursor, limit), metadata, *origin, **equal)
    return {"items": [schemas.dataset_body(row) for row in page.items], "next_cursor": page.next_cursor}


@router.get("/{id}", response_model=schemas.Dataset)
def get_dataset(call: Context, id: str) -> Any:
    """Describe a data set."""
    return schemas.dataset_body(datasets.get(call.service, call.project, id))


@router.get(
    "/{id}/content",
    response_class=FileResponse,
    responses=schemas.download(*(form.media_type for form in FORMATS.values())),
)
async def download_dataset(call: Context, folder: Folder, id: str, format: FormatName = "tsv") -> FileResponse:
    """Download a data set. `gt` holds everything; the tabular formats hold its flat table."""
    dataset = await to_thread.run_sync(datasets.get, call.service, call.project, id)
    await call.running.files.ask(Export(digest=dataset.digest, format=format, path=folder / "content"))
    return FileResponse(
        folder / "content",
        media_type=FORMATS[format].media_type,
        filename=(dataset.name.partition(".")[0] or dataset.id) + FORMATS[format].suffix,
        headers={"X-Content-Type-Options": "nosniff"},
    )


@router.get("/{id}/rows", response_model=schemas.RowPage)
async def list_rows(
    call: Context,
    id: str,
    where: Annotated[
        list[str] | None, Query(max_length=20, description="Conditions that all hold: `module=M01,M02`, `p_adj<=0.05`.")
    ] = None,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,15}$", description="The `next_cursor` of the page before.")] = "0",
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most rows in a page.")] = 1000,
) -> Any:
    """Page through a data set's flat table, as typed JSON."""
    dataset = await to_thread.run_sync(datasets.get, call.service, call.project, id)
    return await call.running.files.ask(
        ReadRows(digest=dataset.digest, where=where or [], offset=int(cursor), limit=limit)
    )


@router.delete("/{id}", status_code=204, responses=documented(409))
def delete_dataset(call: Context, id: str) -> None:
    """Delete an upload that no unfinished job reads."""
    datasets.remove(call.service, call.project, id)
