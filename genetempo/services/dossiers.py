"""Gather what the report and the crate of a job or a pipeline are made from."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from genetempo.core.kinds import Reading, items_of
from genetempo.core.pipelines.study import problem
from genetempo.core.result import Provenance
from genetempo.reports.dossier import Dossier, Entry
from genetempo.services import datasets, jobs, pipelines, records
from genetempo.services.errors import ConflictError
from genetempo.services.models import UNFINISHED, Dataset, Job, Pipeline
from genetempo.services.service import Service


def of_job(service: Service, project: str, job_id: str) -> Dossier:
    with service.database.read() as session:
        return _dossier(session, project, {"": records.owned(session, Job, project, job_id)}, identifier=job_id)


def of_pipeline(service: Service, project: str, pipeline_id: str) -> Dossier:
    with service.database.read() as session:
        pipeline = records.owned(session, Pipeline, project, pipeline_id)
        query = select(Job).filter_by(pipeline_id=pipeline_id, state="succeeded").options(undefer(Job.provenance))
        succeeded = {job.id: job for job in session.scalars(query)}
        if pipeline.state in UNFINISHED or not succeeded:
            reason = "is still running" if pipeline.state in UNFINISHED else "has no step that succeeded"
            raise ConflictError("no_result", f"This pipeline {reason}, so there is no result.")
        runs = pipelines.views(session, [pipeline])[0]["runs"]
        done = {run["name"]: succeeded[run["job_id"]] for run in runs if run["job_id"] in succeeded}
        problems = [
            problem(run["name"], run["state"], run["error"]["message"] if run["error"] else "")
            for run in runs
            if run["name"] not in done
        ]
        return _dossier(session, project, done, title=pipeline.title, identifier=pipeline_id, problems=problems)


def _dossier(session: Session, project: str, done: Mapping[str, Job], **facts: Any) -> Dossier:
    entries = [
        Entry(name=name, requested=job.params, provenance=Provenance(**jobs.provenance_of(job)))
        for name, job in done.items()
    ]
    ids = {id_ for job in done.values() for value in job.inputs.values() for id_ in items_of(value)}
    rows = session.scalars(select(Dataset).where(Dataset.id.in_(ids), datasets.visible_to(project))).all()
    originals = {
        row.digest: {file["digest"]: file["name"] for file in row.upload["files"]} for row in rows if row.upload
    }
    readings = {row.digest: Reading(**row.upload) for row in rows if row.upload}
    kinds = {row.digest: row.kind for row in rows}
    return Dossier(entries=entries, kinds=kinds, originals=originals, readings=readings, **facts)
