"""Pipelines in the service. Their steps are ordinary jobs, submitted as they become ready.

Whoever sees a step end moves its pipeline on. If that process dies first, the next sweep does.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from genetempo.core.errors import InputError
from genetempo.core.kinds import each_input
from genetempo.core.pipelines.definition import Definition, Step
from genetempo.core.pipelines.graph import Graph, names_stored_data, step_error
from genetempo.core.pipelines.schedule import UNDER_WAY, Data, Run, Schedule, Started, as_failure, progress, start
from genetempo.services import datasets, jobs, projects, queue, records, webhooks
from genetempo.services.database import now
from genetempo.services.errors import ConflictError, StoreUnavailableError
from genetempo.services.idempotency import create_once
from genetempo.services.jobs import Submission
from genetempo.services.logs import log
from genetempo.services.models import UNFINISHED, Dataset, Job, JobState, Pipeline
from genetempo.services.service import Service
from genetempo.services.storage import FreedError


def submit(
    service: Service,
    project: str,
    definition: Definition,
    inputs: Mapping[str, Any],
    how: Submission,
    key: str | None = None,
) -> Pipeline:
    graph = Graph(definition.steps)
    # A step may name a data set itself.
    named = {name: name for name in graph.inputs if names_stored_data(name)} | dict(inputs)
    steps = {name: step.model_dump() for name, step in definition.steps.items()}

    def create(session: Session) -> Pipeline:
        projects.require_room_in_queue(session, service.settings, project)
        rows = datasets.resolve(session, project, named)
        facts = {"title": definition.title, "steps": steps, "inputs": each_input(rows, lambda row: row.id)}
        pipeline = records.add(session, Pipeline, "pl", project, how, state="running", reuse=how.reuse, **facts)
        datasets.hold(session, pipeline.id, rows)
        pipeline.runs = start(
            graph, each_input(rows, _data), lambda run: _record(run, _add(service, session, pipeline, run).id)
        )
        _move_on(service, session, pipeline)
        return pipeline

    return create_once(service, project, key, Pipeline, [definition.title, steps, inputs, how.model_dump()], create)


def advance(service: Service, pipeline_id: str) -> None:
    with service.database.write() as session:
        pipeline = session.get(Pipeline, pipeline_id, with_for_update={"key_share": True})
        if pipeline is not None and pipeline.state in UNFINISHED:
            projects.lock(session, pipeline.project)
            _move_on(service, session, pipeline)


def overdue(service: Service) -> Sequence[str]:
    ended = select(func.count()).where(Job.pipeline_id == Pipeline.id, Job.finished_at.is_not(None)).scalar_subquery()
    with service.database.read() as session:
        return session.scalars(
            select(Pipeline.id).where(Pipeline.state == "running", Pipeline.jobs_seen_ended != ended)
        ).all()


def _move_on(service: Service, session: Session, pipeline: Pipeline) -> None:
    try:
        graph = Graph({name: Step(**step) for name, step in pipeline.steps.items()})
    except InputError as error:  # an upgrade changed an algorithm meanwhile
        return _end(session, pipeline, "failed", error)
    inputs = each_input(datasets.resolve(session, pipeline.project, pipeline.inputs), _data)
    job_ids = {run["name"]: run["job_id"] for run in pipeline.runs if run["job_id"]}
    started = _started(session, pipeline)
    while (schedule := Schedule(graph, inputs, started)).ready:
        for run in schedule.ready:
            try:
                job = _add(service, session, pipeline, run)
            except (FreedError, StoreUnavailableError):
                raise
            except InputError as error:
                started[run.name] = Started("failed", error=error)
            else:
                made = _outputs(session, [job.id]) if job.reused_from else []
                job_ids[run.name], started[run.name] = job.id, _progress_of(job, made)
    pipeline.runs = [_record(run, job_ids.get(run.name)) for run in schedule.runs]
    pipeline.jobs_seen_ended = sum(started[name].state not in UNDER_WAY for name in job_ids)
    if schedule.ended:
        wrong = next((run for run in schedule.runs if run.state in ("failed", "cancelled")), None)
        cause = step_error(wrong.name, wrong.error or InputError("cancelled", "It was cancelled.")) if wrong else None
        _end(session, pipeline, "failed" if cause else "succeeded", cause)
    return None


def _add(service: Service, session: Session, pipeline: Pipeline, run: Run) -> Job:
    request = jobs.Request(run.algorithm, run.handles, run.params)
    return jobs.add(service, session, pipeline.project, request, Submission(reuse=pipeline.reuse), pipeline.id)


def _started(session: Session, pipeline: Pipeline) -> dict[str, Started]:
    # Jobs before their outputs: one that succeeds in between is seen as still running, which is harmless.
    own = {job.id: job for job in session.scalars(select(Job).filter_by(pipeline_id=pipeline.id))}
    outputs = _outputs(session, list(own))
    return {
        run["name"]: _progress_of(own[run["job_id"]], outputs)
        if run["job_id"]
        else Started("failed", error=InputError(**run["error"]))
        for run in pipeline.runs
        if run["job_id"] or run["state"] == "failed"
    }


def _outputs(session: Session, job_ids: list[str]) -> Sequence[Dataset]:
    return session.scalars(select(Dataset).where(Dataset.job_id.in_(job_ids))).all()


def _progress_of(job: Job, outputs: Sequence[Dataset]) -> Started:
    made = {row.name: _data(row) for row in outputs if row.job_id == job.id}
    return Started(job.state, made, InputError(**job.error) if job.error else None)


def _data(row: Dataset) -> Data:
    return Data(row.id, datasets.describe(row), row.name)


def _record(run: Run, job_id: str | None) -> dict[str, Any]:
    return run.record() | {"job_id": job_id}


def _end(session: Session, pipeline: Pipeline, state: JobState, error: InputError | None = None) -> None:
    unfinished = select(Job).where(Job.pipeline_id == pipeline.id, Job.state.in_(UNFINISHED)).order_by(Job.id)
    for job in session.scalars(unfinished.with_for_update(key_share=True)).all():
        queue.end(session, job, "cancelled")
    pipeline.runs = [run | {"state": "skipped"} if run["state"] == "waiting" else run for run in pipeline.runs]
    pipeline.state, pipeline.finished_at, pipeline.error = state, now(session), as_failure(error)
    datasets.let_go(session, pipeline.id)
    webhooks.announce(session, pipeline, title=pipeline.title)
    log.info("Pipeline ended.", extra={"pipeline_id": pipeline.id, "state": state})


def views(session: Session, pipelines: Sequence[Pipeline]) -> list[dict[str, Any]]:
    """Each with its runs as they stand now."""
    columns = Job.id, Job.state, Job.progress, Job.outputs, Job.reused_from, Job.error
    query = select(*columns).where(Job.pipeline_id.in_([pipeline.id for pipeline in pipelines]))
    live = {row["id"]: dict(row) for row in session.execute(query).mappings()}
    shown = []
    for pipeline in pipelines:
        runs = [{"progress": 0.0} | run | live.get(run["job_id"], {}) for run in pipeline.runs]
        done = progress((run["step"], run["progress"] if run["state"] in UNDER_WAY else 1.0) for run in runs)
        shown.append(vars(pipeline) | {"runs": runs, "progress": done})
    return shown


def view(service: Service, project: str, pipeline_id: str) -> dict[str, Any]:
    with service.database.read() as session:
        return views(session, [records.owned(session, Pipeline, project, pipeline_id)])[0]


def cancel(service: Service, project: str, pipeline_id: str) -> None:
    with service.database.write() as session:
        pipeline = records.owned(session, Pipeline, project, pipeline_id, lock=True)
        if pipeline.state in UNFINISHED:
            _end(session, pipeline, "cancelled")
        elif pipeline.state != "cancelled":
            raise ConflictError("already_finished", f"This pipeline cannot be cancelled: it has {pipeline.state}.")
    for job_id in _job_ids(pipeline):
        service.blobs.discard_shards(job_id)


def remove(service: Service, project: str, pipeline_id: str) -> None:
    """Delete a pipeline that has ended, with its jobs and their outputs."""
    with service.database.write() as session:
        pipeline = records.owned(session, Pipeline, project, pipeline_id, lock=True)
        if pipeline.state in UNFINISHED:
            raise ConflictError("not_finished", "This pipeline is running. Cancel it first.")
        jobs.remove_ended(session, project, _job_ids(pipeline))
        records.remove(session, Pipeline, [pipeline_id])


def _job_ids(pipeline: Pipeline) -> list[str]:
    return [run["job_id"] for run in pipeline.runs if run["job_id"]]
