"""Backups, and the rule that a blob store has one database. test_stored_format.py restores into running services."""

import shutil
import stat
import zipfile
from contextlib import contextmanager

import pytest
from sqlalchemy import select, text

from genetempo import InputError
from genetempo.services import backups, datasets, storage
from genetempo.services import database as schema
from genetempo.services.models import Base, Dataset
from genetempo.services.service import Service
from genetempo.services.stored import load, store
from tests.builders import sets_of
from tests.service.rows import submit
from tests.service.test_storage import keep

LATER_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "{}"


def upgrade():
    op.add_column("datasets", sa.Column("loud_name", sa.String))
    op.execute("UPDATE datasets SET loud_name = upper(name)")
"""


@contextmanager
def like(service, **changes):
    other = Service(service.settings.model_copy(update=changes))
    try:
        yield other
    finally:
        other.database.engine.dispose()


@pytest.fixture
def empty(service, database, tmp_path):
    with like(service, data_dir=tmp_path / "empty", database_url=database and database.new_database()) as other:
        yield other


@pytest.fixture
def path(tmp_path):
    return tmp_path / "backup.zip"


def rows(service, *left_out):
    with service.database.read() as session:
        tables = (table for table in Base.metadata.sorted_tables if table.name not in left_out)
        return {table.name: session.execute(select(table).order_by(*table.primary_key)).all() for table in tables}


def refused(code, action, *arguments):
    with pytest.raises(InputError) as refusal:
        action(*arguments)
    assert refusal.value.code == code
    return refusal.value.message


def test_a_restore_gives_the_same_rows_and_overwrites_nothing(service, empty, path):
    dataset, _ = keep(service), submit(service)
    backups.back_up(service, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    refused("file_in_use", backups.back_up, service, path)
    backups.restore(empty, path)
    assert rows(empty, "installation") == rows(service, "installation")
    assert load(empty.blobs, dataset.digest).to_dict() == {"m": ["a", "b"]}
    empty.require_migrated()
    refused("not_empty", backups.restore, empty, path)


def test_a_backup_is_whole_though_data_comes_and_goes_at_each_step(service, empty, path, monkeypatch):
    def add(name):
        return keep(service, stored=store(service.blobs, sets_of({name: ["a"]})))

    def open_after_a_change(digest):
        if digest == latest[0].digest and (name := next(names, None)):
            gone, latest[0] = latest[0], add(name)
            datasets.remove(service, "default", gone.id)
            storage.free_unused(service)
        return open_blob(digest)

    latest, names, open_blob = [add("first")], iter(["second", "third", "fourth", "last"]), service.blobs.open
    monkeypatch.setattr(service.blobs, "open", open_after_a_change)
    backups.back_up(service, path)
    backups.restore(empty, path)
    with empty.database.read() as session:
        assert [load(empty.blobs, digest).ids[0] for digest in session.scalars(select(Dataset.digest))] == ["last"]


def test_a_damaged_store_gives_no_backup_and_names_the_data_set(service, path, tmp_path):
    dataset = keep(service)
    next(tmp_path.rglob(dataset.digest)).write_bytes(b"rot")
    assert dataset.id in refused("damaged_store", backups.back_up, service, path)
    assert not list(tmp_path.glob("backup*"))


def test_a_damaged_backup_leaves_the_installation_empty(service, empty, path, tmp_path):
    digest, damaged = keep(service).digest, tmp_path / "damaged.zip"
    backups.back_up(service, path)
    for entry in (f"blobs/{digest}", "tables/members.jsonl"):
        with zipfile.ZipFile(path) as whole, zipfile.ZipFile(damaged, "w") as copy:
            for name in whole.namelist():
                copy.writestr(name, whole.read(name)[: -5 if name == entry else None])
        refused("damaged_backup", backups.restore, empty, damaged)
        assert rows(empty)["datasets"] == []
    backups.restore(empty, path)
    assert len(rows(empty)["datasets"]) == 1


def test_nothing_is_restored_under_a_running_service(service, path):
    backups.back_up(service, path)
    with like(service) as other, service.database.alone(), pytest.raises(InputError, match="Stop it"):
        backups.restore(other, path)


def test_a_later_release_migrates_what_it_restores(service, empty, path, tmp_path, monkeypatch):
    keep(service)
    backups.back_up(service, path)
    later = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    with service.database.engine.connect() as connection:
        (later / "versions/later.py").write_text(LATER_REVISION.format(schema.revision_of(connection)))
    monkeypatch.setattr(schema, "MIGRATIONS", later)
    backups.restore(empty, path)
    with empty.database.read() as session:
        assert session.scalar(text("SELECT loud_name FROM datasets")) == "M.TSV"


def test_another_database_may_not_use_the_store(service, empty):
    keep(service)
    with like(empty, store_url=service.settings.store) as second:
        refused("store_taken", second.migrate)
        refused("store_taken", lambda: second.migrate(moved=True))
        refused("store_taken", second.require_migrated)
        refused("store_taken", storage.find_orphans, second)
    service.require_migrated()


def test_a_database_with_data_takes_no_new_store_and_a_new_one_no_store_with_data(service, empty, tmp_path):
    keep(service)
    with like(service, store_url=(tmp_path / "new").as_uri()) as astray:
        refused("store_not_shared", astray.migrate)
    (service.blobs.folder / "genetempo").unlink()
    with like(empty, store_url=service.settings.store) as second:
        refused("store_not_shared", second.migrate)


def test_a_copy_of_the_database_gets_the_store_only_in_place_of_the_first(service, database, tmp_path):
    datasets.remove(service, "default", (dataset := keep(service)).id)
    service.database.engine.dispose()
    if database:
        url = database.new_database(options=f"TEMPLATE {service.database.engine.url.database}")
    else:
        url = f"sqlite:///{shutil.copy(service.database.file, tmp_path / 'copy.db')}"
    with like(service, database_url=url) as copy:
        assert "--moved" in refused("store_taken", copy.migrate)
        copy.migrate(moved=True)
    refused("store_taken", storage.free_unused, service)
    assert service.blobs.written_at(dataset.digest)
