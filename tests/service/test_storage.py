import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from genetempo import InputError
from genetempo.services import jobs, queue
from genetempo.services.blobs import BlobStore
from genetempo.services.models import Base
from genetempo.services.service import Service
from genetempo.services.settings import Settings
from genetempo.services.tasks import Failure


@pytest.fixture
def service(database, tmp_path):
    service = Service(Settings(data_dir=tmp_path, database_url=database and database.new_database(), broker_url=None))
    with pytest.raises(InputError, match="genetempo migrate"):
        service.database.require_current()
    service.migrate()
    yield service
    service.database.engine.dispose()


def test_the_migrations_build_the_models(service):
    with service.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_newer_database_is_left_alone(service):
    with service.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer"):
        service.database.migrate()


def test_a_worker_with_a_store_of_its_own_is_refused(service, tmp_path):
    service.require_migrated()
    elsewhere = Service(service.settings.model_copy(update={"store_url": (tmp_path / "other").as_uri()}))
    with pytest.raises(InputError, match="GENETEMPO_STORE_URL"):
        elsewhere.require_migrated()
    elsewhere.database.engine.dispose()


def test_only_the_latest_attempt_can_write(service):
    job = jobs.submit(service, "simulate_modules", {}, {})
    first = queue.claim(service).lease
    queue.reap(service)
    assert queue.claim(service) is None
    queue.reap(service, everything=True)
    second = queue.claim(service).lease
    assert (queue.renew(service, first), queue.renew(service, second)) == (False, True)
    assert not queue.finish(service, first, Failure(code="first", message=""), 0)
    assert queue.finish(service, second, Failure(code="second", message=""), 0)
    assert not queue.finish(service, second, Failure(code="again", message=""), 0)
    assert jobs.get(service, job.id).error["code"] == "second"


def test_a_cancelled_units_worker_cannot_touch_the_next_job(service):
    cancelled = jobs.submit(service, "simulate_modules", {}, {})
    stale = queue.claim(service).lease
    jobs.cancel(service, cancelled.id)
    jobs.submit(service, "simulate_modules", {}, {})
    assert queue.claim(service) is not None
    assert not queue.renew(service, stale)


def test_a_damaged_blob_is_noticed(service, tmp_path):
    digest = service.blobs.build(lambda file: file.write(b"data")).digest
    next(tmp_path.rglob(digest)).write_bytes(b"date")
    with pytest.raises(OSError, match="damaged"):
        service.blobs.open(digest)


def test_a_store_that_is_no_folder_keeps_and_discards_blobs():
    blobs = BlobStore("memory:///")
    kept, shard = (blobs.build(lambda file: file.write(b"data"), job_id).digest for job_id in (None, "job"))
    assert blobs.open(shard, "job").read() == b"data"
    blobs.discard_shards("job")
    assert blobs.open(kept).read() == b"data"
    with pytest.raises(FileNotFoundError):
        blobs.open(shard, "job")
