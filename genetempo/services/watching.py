"""Where jobs and pipelines stand, in one query for all who ask.

These answer every poll. Building the statement each time, or a session, would double their cost.
"""

from collections.abc import Collection
from typing import Any

from sqlalchemy import bindparam, case, func, inspect, select

from genetempo.services.models import UNFINISHED, Job, Pipeline
from genetempo.services.service import Service

_JOBS = select(*(item.columns[0] for item in inspect(Job).column_attrs if not item.deferred)).where(
    Job.__table__.c.id.in_(bindparam("ids"))
)
_JOB_MARKS = select(Job.id, Job.state, Job.progress).where(Job.id.in_(bindparam("ids")), Job.state.in_(UNFINISHED))
_STEP_MARK = case((Job.state == "queued", 1.0), (Job.state == "running", 2 + Job.progress), else_=4.0)
_PIPELINE_MARKS = (
    select(Pipeline.id, func.count(), func.sum(_STEP_MARK))
    .join(Job)
    .where(Pipeline.id.in_(bindparam("ids")), Pipeline.state.in_(UNFINISHED))
    .group_by(Pipeline.id)
)


def jobs_by_id(service: Service, ids: Collection[str]) -> dict[str, dict[str, Any]]:
    """Of any project."""
    with service.database.engine.connect() as connection:
        return {row.id: row._asdict() for row in connection.execute(_JOBS, {"ids": list(ids)})}


def marks(service: Service, ids: Collection[str]) -> dict[str, object]:
    """For each that is unfinished, a value that changes when it moves."""
    pipelines = {id_ for id_ in ids if id_.startswith("pl_")}
    asked = (_JOB_MARKS, set(ids) - pipelines), (_PIPELINE_MARKS, pipelines)
    with service.database.engine.connect() as connection:
        found = [connection.execute(query, {"ids": list(own)}).all() for query, own in asked if own]
    return {id_: tuple(mark) for rows in found for id_, *mark in rows}
