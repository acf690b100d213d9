"""A kind in the blob store, and the facts about it that go into the database."""

from typing import Any

import polars as pl
from pydantic import BaseModel

from genetempo.core.kinds import Kind, Modules, Table
from genetempo.core.kinds.archive import pack, unpack
from genetempo.services.blobs import BlobStore

HIT_P_ADJ = 0.05
_LONGEST_INDEXED = 255


class Stored(BaseModel):
    digest: str
    size_bytes: int
    description: dict[str, Any]
    members: list[tuple[str, str, float | None]] = []
    hits: list[tuple[str, str, float, float]] = []


def store(blobs: BlobStore, data: Kind) -> Stored:
    blob = blobs.build(lambda file: pack(data, file))
    stored = Stored(**blob._asdict(), description=data.description.model_dump(mode="json"))
    if isinstance(data, Modules):
        stored.members = data.to_frame().select(_indexable("module", "gene"), "score").rows()
    elif isinstance(data, Table) and _is_enrichment(data.frame.schema):
        hits = data.frame.select(_indexable("module", "term"), "p", "p_adj").drop_nulls().drop_nans()
        stored.hits = hits.filter(pl.col("p_adj").is_between(0, HIT_P_ADJ), pl.col("p").is_finite()).rows()
    return stored


def load(blobs: BlobStore, digest: str) -> Kind:
    with blobs.open(digest) as file:
        return unpack(file)


def _is_enrichment(schema: pl.Schema) -> bool:
    return "module" in schema and "term" in schema and schema.get("p") == schema.get("p_adj") == pl.Float64


def _indexable(*columns: str) -> pl.Expr:
    """Postgres indexes neither NUL nor very long text. The blob keeps the exact ids."""
    return pl.col(*columns).cast(pl.String).str.replace_all("\0", "", literal=True).str.head(_LONGEST_INDEXED)
