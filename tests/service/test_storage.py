import os

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, select, text

from genetempo import InputError, Modules
from genetempo.services import datasets, jobs, projects, queue, records, search, storage
from genetempo.services.blobs import BlobStore
from genetempo.services.models import Base, Job, Member
from genetempo.services.service import Service
from genetempo.services.stored import load, store
from genetempo.services.tasks import Failure
from genetempo.services.turns import Turns
from tests.builders import sets_of
from tests.service.rows import submit

MODULES = Modules.from_pairs(sets_of({"m": ["a", "b"]}).to_frame())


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
    job = submit(service)
    first = queue.claim(service, Turns()).lease
    queue.reap(service)
    assert queue.claim(service, Turns()) is None
    queue.reap(service, everything=True)
    second = queue.claim(service, Turns()).lease
    assert (queue.renew(service, first), queue.renew(service, second)) == (False, True)
    assert not queue.finish(service, first, Failure(code="first", message=""), 0)
    assert queue.finish(service, second, Failure(code="second", message=""), 0)
    assert not queue.finish(service, second, Failure(code="again", message=""), 0)
    assert records.get(service, Job, "default", job.id).error["code"] == "second"


def test_a_job_outlasts_many_lost_workers_but_not_endless_ones(service):
    job, states = submit(service), []
    while queue.claim(service, Turns()):
        queue.reap(service, everything=True)
        states.append((job := records.get(service, Job, "default", job.id)).state)
    assert (states, job.error["code"]) == (["running"] * 9 + ["failed"], "crashed")


def test_a_cancelled_units_worker_cannot_touch_the_next_job(service):
    cancelled = submit(service)
    stale = queue.claim(service, Turns()).lease
    jobs.cancel(service, "default", cancelled.id)
    submit(service)
    assert queue.claim(service, Turns()) is not None
    assert not queue.renew(service, stale)


def test_a_damaged_blob_is_noticed(service, tmp_path):
    digest = service.blobs.build(lambda file: file.write(b"data")).digest
    next(tmp_path.rglob(digest)).write_bytes(b"date")
    with pytest.raises(OSError, match="damaged"):
        service.blobs.open(digest)


def test_a_store_that_is_no_folder_keeps_and_discards_blobs():
    blobs = BlobStore("memory:///")
    kept = blobs.build(lambda file: file.write(b"data")).digest
    shard = blobs.put_shard("job", lambda file: file.write(b"data"))
    assert blobs.open_shard("job", shard).read() == b"data"
    blobs.discard_shards("job")
    assert blobs.open(kept).read() == b"data"
    with pytest.raises(FileNotFoundError):
        blobs.open_shard("job", shard)


def keep(service, project="default", stored=None):
    """Add `MODULES` as an upload."""
    original = service.blobs.build(lambda file: file.write(b"original"))._asdict()
    upload = {"files": [original | {"role": "file", "name": "m.tsv"}], "options": {}}
    return datasets.create(service, project, stored or store(service.blobs, MODULES), upload, records.Labels(), None)


def test_a_blob_is_freed_with_its_last_data_set_in_any_project(service, tmp_path):
    def sweep():
        storage.free_unused(service)
        with service.database.read() as session:
            return len(list(tmp_path.glob("blobs/sha256/*/*"))), session.scalar(
                select(func.count()).select_from(Member)
            )

    first, second = keep(service), keep(service, "operator")
    assert [usage.stored_bytes for usage in projects.usage(service)] == [first.size_bytes + 8] * 2
    datasets.remove(service, "default", first.id)
    assert sweep() == (2, 2)
    assert load(service.blobs, second.digest).to_dict() == {"m": ["a", "b"]}
    datasets.remove(service, "operator", second.id)
    assert sweep() == (0, 0)
    assert [usage.stored_bytes for usage in projects.usage(service)] == [0, 0]


def test_data_that_is_reused_or_comes_again_is_found_in_its_own_project(service):
    def found(project):
        return [item["dataset_id"] for item in search.by_gene(service, project, "A", records.Paging())[0]]

    first = keep(service)
    # A job that takes an earlier one's result has the digest, but not the rows.
    reused = keep(service, "operator", store(service.blobs, MODULES).model_copy(update={"findings": {}}))
    assert (found("default"), found("operator")) == ([first.id], [reused.id])
    datasets.remove(service, "default", first.id)
    storage.free_unused(service)
    assert (found("default"), found("operator")) == ([], [reused.id])
    datasets.remove(service, "operator", reused.id)
    storage.free_unused(service)
    again = keep(service)
    assert (found("default"), found("operator")) == ([again.id], [])


def test_a_blob_that_was_freed_before_its_commit_is_not_committed(service):
    first, written_again = keep(service), store(service.blobs, MODULES)
    datasets.remove(service, "default", first.id)
    storage.free_unused(service)
    with pytest.raises(storage.FreedError):
        keep(service, stored=written_again)
    assert load(service.blobs, keep(service).digest).ids.to_list() == ["m"]


def test_what_dead_processes_left_is_freed_once_it_is_old(service, tmp_path):
    kept, live = keep(service), submit(service)
    young, old = (service.blobs.build(lambda file, n=n: file.write(bytes(n))).digest for n in (1, 2))
    for job_id in (live.id, "job_gone"):
        service.blobs.put_shard(job_id, lambda file: file.write(b"shard"))
    (fragment := next(tmp_path.rglob(old)).with_name(f"{old}#1")).touch()
    for path in (fragment, *(next(tmp_path.rglob(digest)) for digest in (old, kept.digest))):
        os.utime(path, (0, 0))
    storage.find_orphans(service)
    storage.free_unused(service)
    assert [service.blobs.written_at(digest) is not None for digest in (kept.digest, young, old)] == [True, True, False]
    assert (service.blobs.jobs_with_shards(), fragment.exists()) == ([live.id], False)
