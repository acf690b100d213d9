"""The tables. Times are seconds since 1970 on the database's clock. Change them only with a migration.

A transaction takes its locks in this order: pipeline, job, units, project, data sets, blobs.
"""

import secrets
import time
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, MetaData, String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")
DeliveryState = Literal["pending", "delivered", "failed"]


def new_id(prefix: str) -> str:
    """An id that cannot be guessed and sorts by age, so that it also serves as a paging cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        float: Double,
        JobState: String,
        DeliveryState: String,
    }


class Installation(Base):
    """One row, whose id the blob store names as its owner."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)


class Project(Base):
    """A limit that is None is the service's own."""

    __tablename__ = "projects"

    name: Mapped[str] = mapped_column(primary_key=True)
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    max_queued_jobs: Mapped[int | None] = mapped_column(BigInteger)
    max_storage_bytes: Mapped[int | None] = mapped_column(BigInteger)
    max_requests_per_minute: Mapped[int | None] = mapped_column(BigInteger)


class Owned(Base):
    """Something that belongs to one project."""

    __abstract__ = True
    noun: ClassVar[str]

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-3)
    project: Mapped[str] = mapped_column(ForeignKey("projects.name"), sort_order=-2)
    created_at: Mapped[float] = mapped_column(sort_order=-1)


class Labelled(Owned):
    __abstract__ = True

    external_id: Mapped[str | None]
    meta: Mapped[dict[str, Any]] = mapped_column(default=dict)


class Work(Labelled):
    """A job or a pipeline."""

    __abstract__ = True

    state: Mapped[JobState]
    inputs: Mapped[dict[str, Any]]
    error: Mapped[dict[str, Any] | None]
    finished_at: Mapped[float | None]


class ApiKey(Owned):
    __tablename__ = "api_keys"
    noun = "key"

    digest: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str]
    writes: Mapped[bool]
    revoked_at: Mapped[float | None]


class Label(Base):
    """A top-level item of something's metadata, so that lists can be filtered by it."""

    __tablename__ = "labels"
    __table_args__ = (Index(None, "key", "value", "owner_id"),)

    owner_id: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"

    project: Mapped[str] = mapped_column(ForeignKey("projects.name"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    request_digest: Mapped[str]
    created_id: Mapped[str]
    created_at: Mapped[float] = mapped_column(index=True)


class Blob(Base):
    """How many data sets need a blob. Its lock keeps freeing it apart from using it again."""

    __tablename__ = "blobs"

    digest: Mapped[str] = mapped_column(primary_key=True)
    uses: Mapped[int]
    findings_id: Mapped[int | None] = mapped_column(BigInteger, unique=True)
    """What its members, hits and summaries go by, if it has any."""
    unused_since: Mapped[float | None] = mapped_column(index=True)


class Dataset(Labelled):
    __tablename__ = "datasets"
    __table_args__ = (
        Index(None, "project", "id"),
        Index(None, "project", "kind", "id", "findings_id"),
        Index(None, "job_id", "project", "id"),
        Index(None, "project", "external_id", "id"),
    )
    noun = "data set"

    kind: Mapped[str]
    name: Mapped[str]
    digest: Mapped[str]
    findings_id: Mapped[int | None] = mapped_column(BigInteger, index=True)
    blobs: Mapped[dict[str, Any]]
    """The size of each blob that it needs, by digest: its own, and those of an upload's original files."""
    description: Mapped[dict[str, Any]]
    upload: Mapped[dict[str, Any] | None]
    """How it was read: `format`, `notes`, `options` and the original `files`."""
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"))
    reference: Mapped[str | None] = mapped_column(unique=True)
    """`name@version`, if it is published to every project."""

    @property
    def size_bytes(self) -> int:
        return self.blobs[self.digest]


class Pipeline(Work):
    __tablename__ = "pipelines"
    __table_args__ = (
        Index(None, "project", "id"),
        Index(None, "state"),
        Index(None, "project", "state", "id"),
        Index(None, "project", "external_id", "id"),
    )
    noun = "pipeline"

    title: Mapped[str]
    steps: Mapped[dict[str, Any]]
    reuse: Mapped[bool]
    runs: Mapped[list[Any]] = mapped_column(default=list)
    """Each step, and each repeat of one, as last scheduled."""
    jobs_seen_ended: Mapped[int] = mapped_column(default=0)
    """If more have ended, the pipeline is due to be moved on."""


class Job(Work):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "project", "id"),
        Index(None, "project", "state", "id"),
        Index(None, "project", "algorithm", "id"),
        Index(None, "project", "external_id", "id"),
        Index(None, "project", "fingerprint", "state"),
        Index(None, "pipeline_id", "project", "id"),
    )
    noun = "job"

    algorithm: Mapped[str]
    algorithm_version: Mapped[int]
    params: Mapped[dict[str, Any]]
    input_digests: Mapped[dict[str, Any]]
    fingerprint: Mapped[str]
    reused_from: Mapped[str | None]
    pipeline_id: Mapped[str | None] = mapped_column(ForeignKey("pipelines.id"))
    estimated_seconds: Mapped[float | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[dict[str, Any] | None]
    """The stage whose shards are out: its `name`, its parts `done` and `total`, and its `start` and `span`."""
    stored_states: Mapped[list[Any]] = mapped_column(default=list)
    """The shards that hold the earlier stages' merged arrays."""
    settled: Mapped[dict[str, Any]] = mapped_column(default=dict)
    notes: Mapped[list[Any]] = mapped_column(default=list)
    attempts: Mapped[int] = mapped_column(default=0)
    compute_seconds: Mapped[float] = mapped_column(default=0.0)
    outputs: Mapped[dict[str, Any]] = mapped_column(default=dict)
    provenance: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    started_at: Mapped[float | None]


class Hold(Base):
    """Keeps a data set in place until the job or pipeline that reads it has ended."""

    __tablename__ = "holds"

    holder_id: Mapped[str] = mapped_column(primary_key=True)
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), primary_key=True, index=True)


class Unit(Base):
    """A piece of an unfinished job: the parts `first_part:stop_part`, or without those its next plan or merge."""

    __tablename__ = "units"
    # An id that was used again would let a deleted unit's worker through the fence.
    __table_args__ = (Index(None, "state", "project", "rank", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), index=True)
    project: Mapped[str]
    rank: Mapped[float]
    """Within a project, the lowest goes first."""
    first_part: Mapped[int | None]
    stop_part: Mapped[int | None]
    state: Mapped[str] = mapped_column(default="queued")  # then running, then done
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    losses: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[float | None]
    result: Mapped[str | None]


class Finding(Base):
    """A row of a data set that can be searched. It belongs to a blob, so equal data sets share theirs.

    With the digest as a foreign key, a genome's members would take three times the time and the space.
    """

    __abstract__ = True

    findings_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, sort_order=-3)
    position: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)
    module: Mapped[str] = mapped_column(sort_order=-1)


class Member(Finding):
    __tablename__ = "members"
    __table_args__ = (Index(None, "lower_gene", "findings_id"),)

    gene: Mapped[str]
    lower_gene: Mapped[str] = mapped_column(String().with_variant(String(collation="C"), "postgresql"))
    score: Mapped[float | None]


class Hit(Finding):
    """A significant row of an enrichment table."""

    __tablename__ = "hits"
    __table_args__ = (Index(None, "term", "findings_id", "name"),)

    term: Mapped[str]
    name: Mapped[str | None]
    p: Mapped[float]
    p_adj: Mapped[float]


class Term(Base):
    """Each term that has been a hit, so that a search by name reads each name once."""

    __tablename__ = "terms"

    term: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)


class Summary(Finding):
    __tablename__ = "summaries"

    row: Mapped[str]  # as JSON


class Webhook(Owned):
    __tablename__ = "webhooks"
    __table_args__ = (Index(None, "project", "id"),)
    noun = "webhook"

    url: Mapped[str]
    events: Mapped[list[Any]]
    secret: Mapped[str]
    active: Mapped[bool] = mapped_column(default=True)


class Delivery(Owned):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "id"),)
    noun = "delivery"

    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    payload: Mapped[dict[str, Any]]
    state: Mapped[DeliveryState] = mapped_column(default="pending")
    next_attempt_at: Mapped[float | None] = mapped_column(index=True)
    attempts: Mapped[list[Any]] = mapped_column(default=list)
