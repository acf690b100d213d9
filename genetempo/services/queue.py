"""The database as the queue. Work may run twice; it commits once.

A worker claims a unit under a lease. Every later write of its is fenced by the unit's id and attempt, so a worker
that was cancelled, or given up for dead, changes nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select, update
from sqlalchemy.orm import Session

from genetempo.services import datasets, webhooks
from genetempo.services.database import Now, now
from genetempo.services.logs import log
from genetempo.services.models import UNFINISHED, Job, JobState, Project, Unit
from genetempo.services.service import Service
from genetempo.services.stored import Stored
from genetempo.services.tasks import Advance, Failure, Finished, Outcome, PartsDone, Plan, RunParts, StageOpened
from genetempo.services.turns import Turns, rank

MAX_CRASHES = 3
MAX_LOSSES = 10


class Death(Enum):
    """Why a unit came to no outcome."""

    CRASHED = auto()
    """Its process died at work on it, so it is the likely cause."""
    LOST = auto()
    """Its worker vanished, or its process was stopped from outside. It is seldom the cause, but it can be."""


@dataclass(frozen=True)
class Lease:
    job_id: str
    unit_id: int
    attempt: int

    @property
    def fence(self) -> ColumnElement[bool]:
        return (Unit.id == self.unit_id) & (Unit.attempt == self.attempt) & (Unit.state == "running")


@dataclass(frozen=True)
class Claim:
    lease: Lease
    task: RunParts | Advance
    seconds_left: float
    project: str
    pipeline_id: str | None


def enqueue(session: Session, job: Job) -> None:
    session.add(Unit(job_id=job.id, project=job.project, rank=rank(job)))
    log.info("Job queued.", extra={"job_id": job.id, "algorithm": job.algorithm})


def claim(service: Service, turns: Turns) -> Claim | None:
    """Take the first queued unit of the project whose turn it is."""
    waiting = select(Project.name).where(select(Unit.id).filter_by(state="queued", project=Project.name).exists())
    with service.database.write() as session:
        units = (_take(service, session, project) for project in turns.order(session.scalars(waiting)))
        if (unit := next(filter(None, units), None)) is None:
            return None
        job = session.get_one(Job, unit.job_id)
        task = _task(session, job, unit)
    if job.attempts < unit.attempt:
        with service.database.write() as session:  # on its own, to keep the order of locks
            session.execute(
                update(Job)
                .where(Job.id == job.id, Job.finished_at.is_(None), Job.attempts < unit.attempt)
                .values(state="running", attempts=unit.attempt, started_at=func.coalesce(Job.started_at, Now()))
            )
    seconds_left = service.settings.max_job_seconds - job.compute_seconds
    return Claim(Lease(job.id, unit.id, unit.attempt), task, seconds_left, job.project, job.pipeline_id)


def _take(service: Service, session: Session, project: str) -> Unit | None:
    first = select(Unit.id).filter_by(state="queued", project=project).order_by(Unit.rank, Unit.id).limit(1)
    return session.scalar(
        update(Unit)
        .where(Unit.state == "queued", Unit.id == first.with_for_update(skip_locked=True).scalar_subquery())
        .values(state="running", attempt=Unit.attempt + 1, lease_until=Now() + service.settings.lease_seconds)
        .returning(Unit)
    )


def _task(session: Session, job: Job, unit: Unit) -> RunParts | Advance:
    plan = Plan(job_id=job.id, **{name: getattr(job, name) for name in Plan.model_fields if name != "job_id"})
    if unit.first_part is not None and unit.stop_part is not None:
        return RunParts(plan=plan, first=unit.first_part, stop=unit.stop_part)
    done = select(Unit.result).where(Unit.job_id == job.id, Unit.state == "done").order_by(Unit.first_part)
    return Advance(
        plan=plan,
        shards=list(session.scalars(done)) if job.stage else None,
        progress=job.progress,
        estimated_seconds=job.estimated_seconds,
        notes=job.notes,
        settled=job.settled,
    )


def renew(service: Service, lease: Lease) -> bool:
    """Extend the lease. False if the unit is no longer this worker's."""
    with service.database.write() as session:
        extend = update(Unit).where(lease.fence).values(lease_until=Now() + service.settings.lease_seconds)
        return session.scalar(extend.returning(Unit.id)) is not None


def release(service: Service, lease: Lease) -> None:
    """Hand a unit back through no fault of its own."""
    with service.database.write() as session:
        session.execute(update(Unit).where(lease.fence).values(state="queued"))


def finish(
    service: Service, lease: Lease, outcome: Outcome | Failure | Death, seconds: float, *also: ColumnElement[bool]
) -> bool:
    """Commit a unit's outcome with all that follows from it. False if it was fenced out."""
    with service.database.write() as session:
        job = session.get(Job, lease.job_id, with_for_update={"key_share": True})
        unit = session.scalar(select(Unit).where(lease.fence, *also).with_for_update())
        if job is not None and unit is not None:
            job.compute_seconds += seconds
            match outcome:
                case PartsDone():
                    _count_parts(session, job, unit, outcome)
                case StageOpened():
                    _open_stage(session, job, outcome)
                case Finished():
                    moment = now(session)
                    timings = {
                        "finished_at": datetime.fromtimestamp(moment, UTC).isoformat(),
                        "wall_seconds": moment - (job.started_at or moment),
                        "compute_seconds": job.compute_seconds,
                    }
                    succeed(service, session, job, outcome.outputs, outcome.provenance | {"timings": timings})
                case Failure():
                    end(session, job, "failed", outcome)
                case Death():
                    _retry(session, job, unit, outcome)
    if job is None or (job.finished_at is not None and job.stage is not None):
        service.blobs.discard_shards(lease.job_id)
    return unit is not None


def reap(service: Service, *, everything: bool = False) -> None:
    """Treat units whose lease has run out as lost. With `everything`, all running units: their worker is gone."""
    lost = (Unit.state == "running") if everything else (Unit.state == "running") & (Unit.lease_until < Now())
    with service.database.read() as session:
        leases = [Lease(*row) for row in session.execute(select(Unit.job_id, Unit.id, Unit.attempt).where(lost))]
    for lease in leases:
        finish(service, lease, Death.LOST, 0.0, lost)  # unless it was renewed just now


def start_over(session: Session) -> None:
    """Queue every unfinished job from its beginning, in a database that has no units."""
    for job in session.scalars(select(Job).where(Job.state.in_(UNFINISHED))).all():
        job.state, job.started_at, job.attempts, job.progress, job.compute_seconds = "queued", None, 0, 0.0, 0.0
        job.stage, job.stored_states, job.settled, job.notes = None, [], {}, []
        enqueue(session, job)
    session.flush()


def count_queued(service: Service) -> int:
    with service.database.read() as session:
        return session.execute(select(func.count()).where(Unit.state == "queued")).scalar_one()


def succeed(
    service: Service, session: Session, job: Job, outputs: Mapping[str, Stored], provenance: dict[str, Any]
) -> None:
    job.outputs = datasets.add_outputs(service, session, job, outputs)
    job.provenance, job.notes, job.progress = provenance, provenance["notes"], 1.0
    end(session, job, "succeeded")


def end(session: Session, job: Job, state: JobState, failure: Failure | None = None) -> None:
    """Give a locked job its final state."""
    job.state, job.finished_at, job.error = state, now(session), None if failure is None else failure.model_dump()
    session.execute(delete(Unit).where(Unit.job_id == job.id))
    datasets.let_go(session, job.id)
    if job.pipeline_id is None:
        webhooks.announce(session, job, algorithm=job.algorithm, outputs=job.outputs)
    log.info("Job ended.", extra={"job_id": job.id, "state": state, "code": failure and failure.code})


def _count_parts(session: Session, job: Job, unit: Unit, outcome: PartsDone) -> None:
    """The job's lock makes exactly one worker see the last part, and that one queues the merge."""
    stage, parts = job.stage or {}, (unit.stop_part or 0) - (unit.first_part or 0)
    unit.state, unit.result = "done", outcome.shard
    stage = job.stage = stage | {"done": stage["done"] + parts}
    job.progress = stage["start"] + stage["span"] * stage["done"] / stage["total"]
    if stage["done"] == stage["total"]:
        session.add(Unit(job_id=job.id, project=job.project, rank=unit.rank))


def _open_stage(session: Session, job: Job, opened: StageOpened) -> None:
    total = opened.shards[-1][1] if opened.shards else 0
    job.stage = {"name": opened.name, "done": 0, "total": total, "start": job.progress, "span": opened.span}
    job.stored_states, job.settled = opened.stored_states, opened.settled
    job.notes = [note.model_dump(mode="json") for note in opened.notes]
    session.execute(delete(Unit).where(Unit.job_id == job.id))
    shared = {"job_id": job.id, "project": job.project, "rank": rank(job, len(opened.shards))}
    shards = [shared | {"first_part": first, "stop_part": stop} for first, stop in opened.shards]
    session.execute(insert(Unit), shards or [shared])


def _retry(session: Session, job: Job, unit: Unit, death: Death) -> None:
    unit.state = "queued"
    unit.crashes += death is Death.CRASHED
    unit.losses += death is Death.LOST
    log.warning("A unit came to no outcome.", extra={"job_id": job.id, "attempt": unit.attempt, "cause": death.name})
    if unit.crashes >= MAX_CRASHES or unit.losses >= MAX_LOSSES:
        what = f"process died {unit.crashes}" if death is Death.CRASHED else f"worker was lost {unit.losses}"
        message = f"The job's {what} times, most likely for lack of memory. See the service's log."
        end(session, job, "failed", Failure(code="crashed", message=message))
