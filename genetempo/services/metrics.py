"""The state of the whole service, for Prometheus. It comes from the database, so every API process gives the same."""

from collections.abc import Iterator
from typing import Any, get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from genetempo.services.database import Now
from genetempo.services.models import Delivery, Job, JobState, Project, Unit
from genetempo.services.service import Service


class ServiceMetrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._service.database.read() as session:

            def by(label: str, name: str, meaning: str, query: Any, expected: Any = ()) -> GaugeMetricFamily:
                family = GaugeMetricFamily(f"genetempo_{name}", meaning, labels=[label])
                for key, value in (dict.fromkeys(expected, 0) | dict(session.execute(query).all())).items():
                    family.add_metric([key], value)
                return family

            def one(name: str, meaning: str, query: Any) -> GaugeMetricFamily:
                return GaugeMetricFamily(f"genetempo_{name}", meaning, session.scalar(query) or 0)

            jobs = select(Job.state, func.count()).group_by(Job.state)
            yield by("state", "jobs", "Stored jobs.", jobs, get_args(JobState))
            units = select(Unit.state, func.count()).where(Unit.state != "done").group_by(Unit.state)
            yield by("state", "units", "Pieces of unfinished jobs.", units, ("queued", "running"))
            yield by("project", "stored_bytes", "What each project stores.", select(Project.name, Project.stored_bytes))
            unstarted = select(Now() - func.min(Job.created_at)).join_from(Unit, Job).where(Job.state == "queued")
            yield one("longest_wait_seconds", "The age of the oldest job that has not started.", unstarted)
            pending = select(func.count()).where(Delivery.next_attempt_at.is_not(None))
            yield one("pending_deliveries", "Webhook messages that have yet to be delivered.", pending)
