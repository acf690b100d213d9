"""Where unfinished jobs and pipelines stand, in one query for all who wait."""

from collections.abc import Collection

from sqlalchemy import case, func, select

from genetempo.services.models import UNFINISHED, Job, Pipeline
from genetempo.services.service import Service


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
