"""Claim a unit, supervise its compute process, and commit the outcome. Both modes run exactly this."""

import time
from collections.abc import Callable

from pydantic import TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from genetempo.services import disks, pipelines, queue
from genetempo.services.database import OUTAGES, cause
from genetempo.services.errors import StoreUnavailableError
from genetempo.services.logs import about, log
from genetempo.services.queue import Death
from genetempo.services.service import Service
from genetempo.services.storage import FreedError
from genetempo.services.tasks import Failure, Outcome, PartsDone, StageOpened
from genetempo.services.turns import Turns
from genetempo.worker.process import AbandonedError, ComputeProcess, CrashedError, DisturbedError

BEAT_SECONDS = 0.5
SHORT_SECONDS = 2
"""When the runner stops, a unit that has run this long is handed back. A younger one may finish until then."""
_OUTCOME = TypeAdapter[Outcome](Outcome)


class Runner:
    """One slot: a core's worth of work at a time."""

    def __init__(self, service: Service, is_stopping: Callable[[], bool]) -> None:
        self._service, self._is_stopping = service, is_stopping
        self._turns = Turns()
        self.process = ComputeProcess(service.settings, "jobs")

    def run_next(self, on_claim: Callable[[], None] = lambda: None) -> bool:
        """Do one unit. False if there was none to be had. After a fault, a unit in hand returns when its lease ends."""
        try:
            if self._is_stopping() or (claim := queue.claim(self._service, self._turns)) is None:
                return False
            on_claim()
            started = time.monotonic()
            with about(job_id=claim.lease.job_id):
                self._see_through(claim)
            self._turns.charge(claim.project, time.monotonic() - started)
            if not self._is_stopping():
                self.process.start()  # if it was killed, its successor warms up now
        except OUTAGES as outage:
            log.warning("The database is unavailable: %s", cause(outage))
            return False
        except Exception:
            log.exception("A slot failed.")
            return False
        return True

    def _see_through(self, claim: queue.Claim) -> None:
        started = time.monotonic()
        try:
            outcome = self._compute(claim)
            self._commit(claim.lease, outcome, time.monotonic() - started)
        except (AbandonedError, FreedError):  # if an equal data set's deletion took an output's blob, make it again
            queue.release(self._service, claim.lease)
        except StoreUnavailableError:
            time.sleep(BEAT_SECONDS)
            queue.release(self._service, claim.lease)
        else:
            if claim.pipeline_id and not isinstance(outcome, PartsDone | StageOpened):
                pipelines.advance(self._service, claim.pipeline_id)

    def _compute(self, claim: queue.Claim) -> Outcome | Failure | Death:
        try:
            answer = self.process.ask(claim.task, claim.seconds_left, self._heartbeat(claim.lease))
        except CrashedError as crash:
            log.warning(str(crash))
            return Death.LOST if isinstance(crash, DisturbedError) else Death.CRASHED
        if not isinstance(answer, Failure):
            return _OUTCOME.validate_python(answer)
        if answer.code == StoreUnavailableError.code:
            raise StoreUnavailableError
        return answer

    def _heartbeat(self, lease: queue.Lease) -> Callable[[], bool]:
        started = time.monotonic()
        due = started + BEAT_SECONDS

        def is_wanted() -> bool:
            nonlocal due
            if self._is_stopping() and time.monotonic() - started > SHORT_SECONDS:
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

    def _commit(self, lease: queue.Lease, outcome: Outcome | Failure | Death, seconds: float) -> None:
        """The fence makes this safe to repeat, so an outage costs no work."""
        while True:
            try:
                queue.finish(self._service, lease, outcome, seconds)
                return
            except OUTAGES as outage:
                log.warning("A result waits for the database: %s", cause(outage))
                if self._is_stopping():
                    return
                if disks.is_full(outage):
                    outcome = Failure(code="disk_full", message=disks.MESSAGE)
                time.sleep(BEAT_SECONDS)
            except SQLAlchemyError:
                if isinstance(outcome, Failure):
                    raise
                log.exception("A result could not be stored.")
                outcome = Failure(
                    code="internal_error", message="The result could not be stored. See the service's log."
                )
