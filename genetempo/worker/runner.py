"""Claim a unit, supervise its compute process, and commit the outcome. Both modes run exactly this."""

import threading
import time
from collections.abc import Callable

from pydantic import TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from genetempo.services import pipelines, queue
from genetempo.services.database import OUTAGES, cause
from genetempo.services.logs import about, log
from genetempo.services.service import Service
from genetempo.services.storage import FreedError
from genetempo.services.tasks import Failure, Outcome, PartsDone, StageOpened
from genetempo.services.turns import Turns
from genetempo.worker.process import AbandonedError, ComputeProcess, CrashedError

BEAT_SECONDS = 0.5
_OUTCOME = TypeAdapter[Outcome](Outcome)


class Runner:
    """One slot: a core's worth of work at a time."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._turns = Turns()
        self.process = ComputeProcess(service.settings, "jobs")
        self.stopping = threading.Event()
        """Once set, the unit in hand goes back to the queue."""

    def run_next(self, on_claim: Callable[[], None] = lambda: None) -> bool:
        """Do one unit. False if there was none to be had."""
        try:
            if self.stopping.is_set() or (claim := queue.claim(self._service, self._turns)) is None:
                return False
            on_claim()
            started = time.monotonic()
            with about(job_id=claim.lease.job_id):
                self._see_through(claim)
            self._turns.charge(claim.project, time.monotonic() - started)
        except OUTAGES as outage:  # a unit in hand comes back when its lease ends
            log.warning("The database is unavailable: %s", cause(outage))
            return False
        self.process.start()  # if it was killed, its successor warms up now
        return True

    def _see_through(self, claim: queue.Claim) -> None:
        started = time.monotonic()
        try:
            answer = self.process.ask(claim.task, claim.seconds_left, self._heartbeat(claim.lease))
            outcome = answer if isinstance(answer, Failure) else _OUTCOME.validate_python(answer)
        except AbandonedError:
            queue.release(self._service, claim.lease)
            return
        except CrashedError as crash:
            log.warning(str(crash), extra={"attempt": claim.lease.attempt})
            outcome = None
        self._commit(claim.lease, outcome, time.monotonic() - started)
        if claim.pipeline_id and not isinstance(outcome, PartsDone | StageOpened):
            pipelines.advance(self._service, claim.pipeline_id)

    def _heartbeat(self, lease: queue.Lease) -> Callable[[], bool]:
        due = time.monotonic() + BEAT_SECONDS

        def is_wanted() -> bool:
            nonlocal due
            if self.stopping.is_set():
                return False
            if time.monotonic() < due:
                return True
            try:
                return queue.renew(self._service, lease)
            except OUTAGES:  # keep computing: the database may be back before the result is
                return True
            finally:
                due = time.monotonic() + BEAT_SECONDS

        return is_wanted

    def _commit(self, lease: queue.Lease, outcome: Outcome | Failure | None, seconds: float) -> None:
        """The fence makes this safe to repeat, so an outage costs no work."""
        while True:
            try:
                queue.finish(self._service, lease, outcome, seconds)
                return
            except OUTAGES as outage:
                log.warning("A result waits for the database: %s", cause(outage))
                if self.stopping.wait(BEAT_SECONDS):
                    return
            except FreedError:  # an equal data set's deletion took an output's blob with it: make it again
                queue.release(self._service, lease)
                return
            except SQLAlchemyError:
                if isinstance(outcome, Failure):
                    raise
                log.exception("A result could not be stored.")
                outcome = Failure(
                    code="internal_error", message="The result could not be stored. See the service's log."
                )
