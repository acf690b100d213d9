"""A process that freezes inside a transaction, and a database that freezes."""

import time

import pytest
from sqlalchemy import select

from genetempo.services import datasets, projects, storage
from genetempo.services.database import OUTAGES, now
from genetempo.services.models import Project
from genetempo.services.stored import load
from tests.service.rows import submit
from tests.service.servers import frozen, until
from tests.service.test_backups import like
from tests.service.test_storage import keep


@pytest.fixture
def cluster(service):
    with like(service, database_timeout_seconds=2) as impatient:
        yield impatient


@pytest.mark.parametrize("where", ["between statements", "inside a COPY"])
def test_a_silent_process_loses_its_locks_and_commits_nothing(cluster, where):
    def freeze_and_thaw():
        with cluster.database.write() as session:
            projects.lock(session, "default").stored_bytes = 1
            session.flush()
            if where == "inside a COPY":
                session.connection().connection.driver_connection.pgconn.exec_(b"COPY labels FROM STDIN")
            assert cluster.database.evict_frozen() == 0
            until(cluster.database.evict_frozen, seconds=10)
            assert submit(cluster).state == "queued"

    with pytest.raises(OUTAGES):
        freeze_and_thaw()
    with cluster.database.read() as session:
        assert session.scalar(select(Project.stored_bytes).filter_by(name="default")) == 0


def test_a_freer_that_lost_its_lock_puts_the_blob_back(cluster, monkeypatch):
    def discard_after_a_freeze(digest):
        until(cluster.database.evict_frozen, seconds=10)
        again.append(keep(cluster))
        discard(digest)

    again, discard = [], cluster.blobs.discard
    datasets.remove(cluster, "default", keep(cluster).id)
    monkeypatch.setattr(cluster.blobs, "discard", discard_after_a_freeze)
    with pytest.raises(OUTAGES):
        storage.free_unused(cluster)
    assert all(map(cluster.blobs.written_at, again[0].blobs))
    assert load(cluster.blobs, again[0].digest).to_dict() == {"m": ["a", "b"]}


def test_a_frozen_database_is_an_outage_and_not_a_hang(cluster, database):
    with cluster.database.read() as session:
        now(session)
        started = time.monotonic()
        with frozen(database.family()), pytest.raises(OUTAGES, match="does not answer"):
            now(session)
    assert time.monotonic() - started < 20
    assert submit(cluster).state == "queued"
