"""What a project's data sets, jobs and pipelines share: a client's labels, finding one, and listing them."""

import json
from collections.abc import Collection, Sequence
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, Field, field_validator
from pydantic_core import PydanticCustomError
from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from genetempo.core.errors import InputError
from genetempo.services.database import now
from genetempo.services.errors import NotFoundError
from genetempo.services.models import Label, Labelled, Owned, new_id
from genetempo.services.service import Service

MAX_METADATA_BYTES, MAX_METADATA_DEPTH, MAX_LABEL = 8192, 8, 200
_COMMON_LABEL = 10_000  # rows that have it
Row = TypeVar("Row", bound=Owned)
LabelledRow = TypeVar("LabelledRow", bound=Labelled)

ExternalId = Annotated[
    str,
    Field(
        min_length=1,
        max_length=MAX_LABEL,
        pattern=r"^[^\x00]*$",
        description="Your own id for it. It need not be unique.",
        examples=["LIMS-2041"],
    ),
]


class Labels(BaseModel, extra="forbid"):
    external_id: ExternalId | None = None
    metadata: dict[str, Any] = Field(
        default_factory=dict,
        description=f"Any JSON object of up to {MAX_METADATA_BYTES:,} bytes. Lists can be filtered by its items.",
        examples=[{"study": "flu-2026", "batch": 3}],
    )

    @field_validator("metadata")
    @classmethod
    def _storable(cls, metadata: dict[str, Any]) -> dict[str, Any]:
        level: list[Any] = [metadata]
        for _ in range(MAX_METADATA_DEPTH):
            nests = [item.values() if isinstance(item, dict) else item for item in level]
            level = [inner for nest in nests for inner in nest if isinstance(inner, dict | list)]
        if level:
            raise PydanticCustomError("metadata", f"It may be nested {MAX_METADATA_DEPTH} deep at most")
        try:
            size = len(json.dumps(metadata, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode())
        except ValueError:
            raise PydanticCustomError("metadata", "It holds NaN, infinity or text that is not Unicode") from None
        if size > MAX_METADATA_BYTES:
            raise PydanticCustomError("metadata", f"It has {size:,} bytes, and the limit is {MAX_METADATA_BYTES:,}")
        return metadata


def add(
    session: Session, model: type[LabelledRow], prefix: str, project: str, labels: Labels, **fields: Any
) -> LabelledRow:
    given = {"external_id": labels.external_id, "meta": labels.metadata}
    row = model(id=new_id(prefix), project=project, created_at=now(session), **given, **fields)
    session.add(row)
    for key, value in labels.metadata.items():
        text = value if isinstance(value, str) else json.dumps(value)
        if not isinstance(value, dict | list) and max(len(key), len(text)) <= MAX_LABEL and "\0" not in key + text:
            session.add(Label(owner_id=row.id, key=key, value=text))
    session.flush()
    return row


def remove(session: Session, model: type[Labelled], ids: Collection[str]) -> None:
    session.execute(delete(Label).where(Label.owner_id.in_(ids)))
    session.execute(delete(model).where(model.id.in_(ids)))


def owned(session: Session, model: type[Row], project: str, row_id: str, *, lock: bool = False) -> Row:
    row = session.get(model, row_id, with_for_update={"key_share": True} if lock else None)
    if row is None or row.project != project:
        raise NotFoundError(model.noun, row_id)
    return row


class Paging(NamedTuple):
    cursor: str | None = None
    limit: int = 100


class Page(NamedTuple, Generic[Row]):
    items: Sequence[Row]
    next_cursor: str | None


def get(service: Service, model: type[Row], project: str, row_id: str) -> Row:
    with service.database.read() as session:
        return owned(session, model, project, row_id)


def find(
    service: Service,
    model: type[Row],
    project: str,
    paging: Paging,
    metadata: Sequence[str] | None = None,
    *conditions: ColumnElement[bool],
    external_id: str | None = None,
    **equal: Any,
) -> Page[Row]:
    """A page, newest first, of the rows that have this `metadata` and those values of `equal` that are not None."""
    given = {name: value for name, value in equal.items() if value is not None}
    query = select(model).filter_by(project=project, **given).where(*conditions)
    if external_id is not None:  # as a subquery, or SQLite may go by a far less telling index
        query = query.where(model.id.in_(select(model.id).filter_by(project=project, external_id=external_id)))
    if paging.cursor is not None:
        query = query.where(model.id < paging.cursor)
    with service.database.read() as session:
        query = query.where(*(_has_label(session, model, item) for item in metadata or ()))
        rows = session.scalars(query.order_by(model.id.desc()).limit(paging.limit + 1)).all()
    return Page(rows[: paging.limit], rows[paging.limit - 1].id if len(rows) > paging.limit else None)


def _has_label(session: Session, model: type[Owned], item: str) -> ColumnElement[bool]:
    """A rare label leads to its rows. A common one is checked row by row from its newest on, and soon fills a page."""
    key, equals, value = item.partition("=")
    if not equals or max(len(key), len(value)) > MAX_LABEL:
        message = f"A metadata filter is KEY=VALUE, each of at most {MAX_LABEL} characters."
        raise InputError("invalid_request", message, pointer="/metadata")
    owners = select(Label.owner_id).filter_by(key=key, value=value)
    if session.scalar(owners.offset(_COMMON_LABEL).limit(1)) is None:
        return model.id.in_(owners)
    # Labels of all tables lie together, sorted by the prefix of their ids.
    own = owners.where(Label.owner_id <= session.scalar(select(func.coalesce(func.max(model.id), ""))))
    newest = session.scalar(own.order_by(Label.owner_id.desc()).limit(1)) or ""
    return (model.id <= newest) & owners.where(Label.owner_id == model.id).exists()
