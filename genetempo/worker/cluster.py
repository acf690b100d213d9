"""Cluster mode: runners inside Celery workers.

A message carries nothing: it only wakes a worker, which then claims from the database. So messages may be lost,
repeated or flushed, and Celery needs no result backend, no beat and no time limits.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from ctypes import c_bool
from multiprocessing.sharedctypes import RawValue
from typing import Any

import redis
from celery import Celery, signals
from kombu.exceptions import KombuError

from genetempo.core.errors import InputError
from genetempo.services import queue
from genetempo.services.database import OUTAGES
from genetempo.services.logs import log
from genetempo.services.service import Service
from genetempo.services.settings import Settings
from genetempo.worker.runner import Runner

QUEUE = "genetempo"
_TASK = "genetempo.drain"
_MOST_WAKE_UPS = 4  # each worker that finds work tops them up again, so any number are soon awake
_REST_SECONDS = 2
_IMPATIENT = {"socket_timeout": 1, "socket_connect_timeout": 1}


def _celery(settings: Settings) -> Celery:
    if not (settings.broker_url or "").startswith(("redis://", "rediss://")):
        raise InputError(
            "invalid_setting", "Set GENETEMPO_BROKER_URL to a Redis address: redis://:password@host:6379/0"
        )
    app = Celery("genetempo", broker=settings.broker_url, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_acks_late=True,
        task_reject_on_worker_lost=False,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_proc_alive_timeout=60,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "visibility_timeout": 3600,
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
            "health_check_interval": 10,
        },
    )
    return app


class Broker:
    """Publishes wake-ups, on connections that give up quickly. One thread calls `wake` at a time."""

    def __init__(self, service: Service) -> None:
        self._service, self._app = service, _celery(service.settings)
        self._redis = redis.Redis.from_url(service.settings.broker_url or "", retry=None, **_IMPATIENT)
        self._connection, self._resting_until = self._connect(), 0.0

    def _connect(self) -> Any:
        return self._app.connection_for_write(transport_options={"max_retries": 0, **_IMPATIENT})

    def start(self) -> None:
        self._service.require_migrated()

    def wake(self, queued: int) -> None:
        """Top the wake-ups up to the number of queued units. A failure is made good by the next sweep."""
        if time.monotonic() < self._resting_until:  # a worker must not wait for a frozen Redis at every shard
            return
        try:
            for _ in range(min(queued, _MOST_WAKE_UPS) - self._redis.llen(QUEUE)):
                self._app.send_task(_TASK, connection=self._connection)
        except (redis.RedisError, KombuError, OSError) as fault:
            log.warning("Workers could not be woken: %s", fault)
            self._connection.collect()
            self._connection, self._resting_until = self._connect(), time.monotonic() + _REST_SECONDS

    def is_ready(self) -> bool:
        try:
            return bool(self._redis.ping())
        except redis.RedisError:
            return False

    def stop(self) -> None:
        self._connection.collect()
        self._redis.close()


def _require_migrated(settings: Settings) -> None:
    Service(settings).require_migrated()


def run_worker(settings: Settings) -> None:
    """Run a Celery worker with one pool process, and so one runner, per thread."""
    app = _celery(settings)
    with ProcessPoolExecutor(1) as elsewhere:  # obstore hangs in the forks of a process that has used it
        elsewhere.submit(_require_migrated, settings).result()
    slot: dict[str, Any] = {}
    stopping = RawValue(c_bool)  # shared with the pool, without a lock that a killed process could keep

    @signals.worker_process_init.connect(weak=False)
    def open_slot(**_: Any) -> None:
        own = Service(settings)
        slot.update(service=own, runner=Runner(own, lambda: stopping.value), broker=Broker(own))
        slot["runner"].process.start()

    @signals.worker_shutting_down.connect(weak=False)
    def stop_slots(**_: Any) -> None:
        stopping.value = True

    @signals.setup_logging.connect(weak=False)
    def keep_our_log(**_: Any) -> None:
        """Celery sets up a log of its own unless something listens here."""

    def wake_others() -> None:
        with suppress(*OUTAGES):
            if queued := queue.count_queued(slot["service"]):
                slot["broker"].wake(queued)

    @app.task(name=_TASK)
    def drain() -> None:
        while slot["runner"].run_next(wake_others):
            pass

    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--concurrency={settings.threads}", "--loglevel=WARNING", *quiet])
