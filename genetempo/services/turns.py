"""Whose work goes next: projects take turns by time served, and within one, small jobs overtake large ones."""

from collections.abc import Iterable

from genetempo.services.models import Job

_SHARD_SECONDS = 0.2  # a guess, for a job that has no forecast
_PATIENCE = 100


def rank(job: Job, shards: int = 0) -> float:
    """A job yields to smaller ones until it has waited `_PATIENCE` times its length. Equals go in order of arrival."""
    seconds = shards * _SHARD_SECONDS if job.estimated_seconds is None else job.estimated_seconds
    return job.created_at + _PATIENCE * seconds


class Turns:
    """One slot's account of its time. Every slot shares its own evenly, so they need no common one."""

    def __init__(self) -> None:
        self._served: dict[str, float] = {}
        self._clock = 0.0

    def order(self, waiting: Iterable[str]) -> list[str]:
        return sorted(waiting, key=self._start)

    def charge(self, project: str, seconds: float) -> None:
        self._clock = self._start(project)
        self._served[project] = self._clock + seconds

    def _start(self, project: str) -> float:
        """A project that was idle joins at the present, with nothing saved up."""
        return max(self._served.get(project, 0.0), self._clock)
