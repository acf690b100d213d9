"""A kind in the blob store, and the facts about it that go into the database."""

from typing import Any

import polars as pl
from pydantic import BaseModel

from genetempo.core.fdr import ALPHA
from genetempo.core.kinds import Kind, Modules, Table
from genetempo.core.kinds.archive import pack, unpack
from genetempo.services.blobs import BlobStore

_LONGEST_INDEXED = 255


class Stored(BaseModel):
    digest: str
    size_bytes: int
    description: dict[str, Any]
    findings: dict[str, list[Any]] = {}
    """For the search: by the name of a table, the values of each of its columns."""


def store(blobs: BlobStore, data: Kind) -> Stored:
    blob = blobs.build(lambda file: pack(data, file))
    findings = {table: [column.to_list() for column in frame] for table, frame in _findings(data).items()}
    return Stored(**blob._asdict(), description=data.description.model_dump(mode="json"), findings=findings)


def load(blobs: BlobStore, digest: str) -> Kind:
    with blobs.open(digest) as file:
        return unpack(file)


def _findings(data: Kind) -> dict[str, pl.DataFrame]:
    if isinstance(data, Modules):
        lower = _indexable("gene").str.to_lowercase().alias("lower")
        members = data.to_frame().select(_indexable("module", "gene"), lower, "score")
        return {"members": members.sort("lower", maintain_order=True)}  # in the order of its index, it loads faster
    if not isinstance(data, Table) or "module" not in (schema := data.frame.schema):
        return {}
    frame = data.frame.drop_nulls("module")
    if "term" in schema and schema.get("p") == schema.get("p_adj") == pl.Float64:
        name = _indexable("name") if "name" in schema else pl.lit(None).alias("name")
        hits = frame.drop_nulls("term").filter(pl.col("p_adj").is_between(0, ALPHA), pl.col("p").is_finite())
        return {"hits": hits.select(_indexable("module", "term"), name, "p", "p_adj")}
    if "size" in schema and "shape" in schema:
        return {"summaries": frame.select(_indexable("module"), row=pl.struct(pl.all()).struct.json_encode())}
    return {}


def _indexable(*columns: str) -> pl.Expr:
    """Postgres indexes neither NUL nor very long text. The blob keeps the exact ids."""
    return pl.col(*columns).cast(pl.String).str.replace_all("\0", "", literal=True).str.head(_LONGEST_INDEXED)
