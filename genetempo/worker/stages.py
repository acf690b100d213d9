"""A job's share of the compute process: rebuild its plan, run some parts, or merge and move on."""

import math
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

import psutil

from genetempo.core import catalogue
from genetempo.core.errors import InputError
from genetempo.core.journal import Journal, journal
from genetempo.core.kinds import each_input
from genetempo.core.kinds.archive import read_fields, write_fields
from genetempo.core.result import Timings, provenance
from genetempo.core.sharded import Arrays, Sharded, run_plan, stage_span
from genetempo.services.blobs import BlobStore
from genetempo.services.stored import load, store
from genetempo.services.tasks import Advance, Finished, PartsDone, Plan, RunParts, StageOpened

MOST_SHARDS = 2048
_SHORTEST, _LONGEST, _SHARE = 0.1, 1.0, 1 / 8  # a trip through the queue costs about 0.01 s
_UNSHARDED_SECONDS = 0.4
_KEPT_PLANS, _KEPT_SHARE = 3, 1 / 8  # of the memory limit


class Stages:
    """Keeps the last few plans, since jobs take turns and a plan can take longer to build than a shard to run."""

    def __init__(self, blobs: BlobStore, memory_limit: int) -> None:
        self._blobs, self._kept_bytes = blobs, _KEPT_SHARE * memory_limit
        self._plans: dict[str, tuple[int, Any]] = {}  # by job, the latest last: the stage and its plan

    def run_parts(self, task: RunParts) -> PartsDone:
        plan = self._rebuild(task.plan)
        results = [plan.run(part) for part in plan.parts[task.first : task.stop]]
        arrays = {f"{index}/{name}": array for index, result in enumerate(results) for name, array in result.items()}
        return PartsDone(shard=self._put(arrays | {"parts": len(results)}, task.plan.job_id))

    def advance(self, task: Advance) -> StageOpened | Finished:
        job, states = task.plan, list(task.plan.stored_states)
        if task.shards is None:
            self._plans.pop(job.job_id, None)  # build afresh, so that the plan's notes are heard
        with journal(Journal(task.notes, task.settled)) as written:
            plan = self._rebuild(job)
            if task.shards is not None:
                merged = plan.merge(self._stream(task.shards, job.job_id))
                if plan.then:
                    states.append(self._put(merged, job.job_id))
                    merged = plan.then(merged)
                    self._plans[job.job_id] = len(states), merged
                plan = merged
            elif task.estimated_seconds is not None and task.estimated_seconds < _UNSHARDED_SECONDS:
                plan = run_plan(plan, threads=1)
        if isinstance(plan, Sharded):
            span = stage_span(plan, task.progress)
            shards = _cut(len(plan.parts), None if task.estimated_seconds is None else task.estimated_seconds * span)
            return StageOpened(name=plan.label, span=span, shards=shards, stored_states=states, **vars(written))
        del self._plans[job.job_id]
        algorithm = catalogue.find(job.algorithm)
        outputs = {name: store(self._blobs, data) for name, data in algorithm.name_outputs(plan).items()}
        record = provenance(
            algorithm,
            written.resolve(job.params),
            inputs=job.input_digests,
            outputs={name: stored.digest for name, stored in outputs.items()},
            notes=written.notes,
            timings=Timings(finished_at=datetime.min, wall_seconds=0),  # the queue knows them
        )
        return Finished(outputs=outputs, provenance=record.model_dump(mode="json", exclude={"timings"}))

    def _rebuild(self, job: Plan) -> Any:
        stage, plan = self._plans.pop(job.job_id, (0, None))
        if plan is None or stage > len(job.stored_states):
            stage, plan = 0, self._build(job)
        for state in job.stored_states[stage:]:
            plan = plan.then(self._get(state, job.job_id))
        self._plans[job.job_id] = len(job.stored_states), plan
        return plan

    def _build(self, job: Plan) -> Any:
        # Other jobs' plans would count against this one's memory.
        memory = psutil.Process().memory_info
        while self._plans and (len(self._plans) >= _KEPT_PLANS or memory().rss > self._kept_bytes):
            del self._plans[next(iter(self._plans))]
        algorithm = catalogue.find(job.algorithm)
        if algorithm.version != job.algorithm_version:
            raise InputError("version_changed", f"{job.algorithm} was upgraded while this job waited. Submit it again.")
        return algorithm.plan(each_input(job.input_digests, lambda digest: load(self._blobs, digest)), job.params)

    def _stream(self, shards: list[str], job_id: str) -> Iterator[Arrays]:
        for shard in shards:
            arrays = self._get(shard, job_id)
            parts: list[dict[str, Any]] = [{} for _ in range(arrays.pop("parts"))]
            for key, array in arrays.items():
                index, _, name = key.partition("/")
                parts[int(index)][name] = array
            yield from parts

    def _put(self, fields: dict[str, Any], job_id: str) -> str:
        return self._blobs.put_shard(job_id, lambda file: write_fields(fields, file))  # a zip, so it has checksums

    def _get(self, name: str, job_id: str) -> dict[str, Any]:
        with self._blobs.open_shard(job_id, name) as file:
            return read_fields(file)


def _cut(parts: int, seconds: float | None) -> list[tuple[int, int]]:
    """Group parts into shards that shrink towards the end: few trips through the queue, and workers finish together."""
    each, bounds = _LONGEST if seconds is None else max(seconds, 1e-9) / max(parts, 1), [0]
    while left := parts - bounds[-1]:
        wanted = min(max(left * each * _SHARE, _SHORTEST), _LONGEST)
        bounds.append(min(parts, bounds[-1] + max(round(wanted / each), math.ceil(parts / MOST_SHARDS))))
    return list(pairwise(bounds))
