"""Whose work goes next."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update

from genetempo.services import queue
from genetempo.services.models import Job
from genetempo.services.tasks import StageOpened
from genetempo.services.turns import Turns
from genetempo.worker.stages import MOST_SHARDS, _cut
from tests.service.rows import submit


def open_large_job(service, turns, project="default", age=0):
    """A job of ten minutes, in 50 shards."""
    job = submit(service, project)
    with service.database.write() as session:
        session.execute(update(Job).filter_by(id=job.id).values(estimated_seconds=600, created_at=job.created_at - age))
    shards = [(part, part + 1) for part in range(50)]
    stage = StageOpened(name="work", span=1, shards=shards, stored_states=[], notes=[], settled={})
    queue.finish(service, queue.claim(service, turns).lease, stage, 0)
    return job


def test_a_small_job_overtakes_the_shards_of_large_ones_which_keep_their_order(service):
    turns = Turns()
    first, _ = open_large_job(service, turns), open_large_job(service, turns)
    assert queue.claim(service, turns).lease.job_id == first.id
    small = submit(service)
    assert [queue.claim(service, turns).lease.job_id for _ in range(2)] == [small.id, first.id]


def test_a_large_job_that_has_waited_long_enough_is_overtaken_no_more(service):
    turns = Turns()
    large = open_large_job(service, turns, age=24 * 3600)
    submit(service)
    assert queue.claim(service, turns).lease.job_id == large.id


def test_a_project_with_a_long_queue_of_small_jobs_does_not_hold_up_another(service):
    turns = Turns()
    open_large_job(service, turns, "operator")
    for seed in range(10):
        submit(service, seed=seed)
    served = []
    for _ in range(6):
        served.append(queue.claim(service, turns).project)
        turns.charge(served[-1], 1)
    assert Counter(served) == {"default": 3, "operator": 3}


def test_time_is_shared_evenly_and_idleness_saves_none_up():
    turns, lengths, served = Turns(), {"long": 5.0, "short": 0.5}, Counter()
    for _ in range(100):
        turns.charge("long", 5)
    for _ in range(220):
        turns.charge(project := turns.order(lengths)[0], lengths[project])
        served[project] += lengths[project]
    assert abs(served["long"] - served["short"]) <= 10


@given(st.integers(0, 100_000), st.none() | st.floats(0, 1e6))
def test_shards_cover_every_part_once_and_never_grow(parts, seconds):
    shards = _cut(parts, seconds)
    assert [first for first, _ in shards] + [parts] == [0] + [stop for _, stop in shards]
    sizes = [stop - first for first, stop in shards]
    assert sizes == sorted(sizes, reverse=True)
    assert len(sizes) <= MOST_SHARDS
