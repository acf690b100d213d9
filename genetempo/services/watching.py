"""Where jobs and pipelines stand, in one query for all who ask."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import bindparam, case, func, inspect, select

from genetempo.services.models import UNFINISHED, Job, Pipeline
from genetempo.services.service import Service

_JOBS = select(*(item.columns[0] for item in inspect(Job).column_attrs if not item.deferred)).where(
    Job.__table__.c.id.in_(bindparam("ids"))
)


def jobs_by_id(service: Service, ids: Collection[str]) -> dict[str, dict[str, Any]]:
    """Of any project. This answers every poll, and a session would double its cost."""
    with service.database.engine.connect() as connection:
        return {row.id: row._asdict() for row in connection.execute(_JOBS, {"ids": list(ids)})}


def marks(service: Service, ids: Collection[str]) -> dict[str, object]:
    """For each that is unfinished, a value that changes when it moves."""
    jobs = select(Job.id, Job.state, Job.progress).where(Job.id.in_(ids), Job.state.in_(UNFINISHED))
    steps = func.sum(case((Job.state == "queued", 1.0), (Job.state == "running", 2 + Job.progress), else_=4.0))
    pipelines = (
        select(Pipeline.id, func.count(), steps)
        .join(Job)
        .where(Pipeline.id.in_([id_ for id_ in ids if id_.startswith("pl_")]), Pipeline.state.in_(UNFINISHED))
        .group_by(Pipeline.id)
    )
    with service.database.read() as session:
        queries = [jobs, pipelines] if any(id_.startswith("pl_") for id_ in ids) else [jobs]
        return {id_: tuple(mark) for query in queries for id_, *mark in session.execute(query)}
