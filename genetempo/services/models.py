"""The tables. Times are seconds since 1970 on the database's clock. Change them only with a migration."""

import secrets
import time
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, MetaData, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


def new_id(prefix: str) -> str:
    """An id that cannot be guessed and sorts by age, so that it also serves as a paging cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        float: Double,
        JobState: String,
    }


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    name: Mapped[str]
    digest: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    description: Mapped[dict[str, Any]]
    upload: Mapped[dict[str, Any] | None]
    """How it was read: `format`, `notes`, `options` and the original `files`."""
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"), index=True)
    created_at: Mapped[float]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    algorithm: Mapped[str]
    algorithm_version: Mapped[int]
    params: Mapped[dict[str, Any]]
    inputs: Mapped[dict[str, Any]]
    input_digests: Mapped[dict[str, Any]]
    estimated_seconds: Mapped[float | None]
    state: Mapped[JobState]
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[dict[str, Any] | None]
    """The stage whose shards are out: its `name`, its parts `done` and `total`, and its `start` and `span`."""
    stored_states: Mapped[list[Any]] = mapped_column(default=list)
    """The digests of the earlier stages' merged arrays."""
    settled: Mapped[dict[str, Any]] = mapped_column(default=dict)
    notes: Mapped[list[Any]] = mapped_column(default=list)
    attempts: Mapped[int] = mapped_column(default=0)
    compute_seconds: Mapped[float] = mapped_column(default=0.0)
    outputs: Mapped[dict[str, Any]] = mapped_column(default=dict)
    error: Mapped[dict[str, Any] | None]
    provenance: Mapped[dict[str, Any] | None]
    created_at: Mapped[float]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]


class JobInput(Base):
    """Holds a data set in place until the job that reads it has ended."""

    __tablename__ = "job_inputs"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), primary_key=True, index=True)


class Unit(Base):
    """A piece of an unfinished job: the parts `first_part:stop_part`, or without those its next plan or merge."""

    __tablename__ = "units"
    # An id that was used again would let a deleted unit's worker through the fence.
    __table_args__ = (Index(None, "state", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), index=True)
    first_part: Mapped[int | None]
    stop_part: Mapped[int | None]
    state: Mapped[str] = mapped_column(default="queued")  # then running, then done
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[float | None]
    result: Mapped[str | None]


class Member(Base):
    """A gene of a module, so that results can be found by gene."""

    __tablename__ = "members"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    module: Mapped[str]
    gene: Mapped[str] = mapped_column(index=True)
    score: Mapped[float | None]


class Hit(Base):
    """A significant row of an enrichment table, so that results can be found by term."""

    __tablename__ = "hits"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    module: Mapped[str]
    term: Mapped[str] = mapped_column(index=True)
    p: Mapped[float]
    p_adj: Mapped[float]
