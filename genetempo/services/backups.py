"""A whole installation as one zip file, the same from SQLite and Postgres.

It holds `manifest.json`, each table as `tables/NAME.jsonl` and each blob as `blobs/DIGEST`. A restore builds the schema
that the backup had, loads the rows, and migrates from there, so every later release can read it.
"""

import io
import json
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, MetaData, delete, event, insert, select, update
from sqlalchemy.orm import Session

from genetempo.core.errors import InputError, examples
from genetempo.services import disks, queue
from genetempo.services.blobs import DamagedError
from genetempo.services.database import require_known, revision_of, upgrade
from genetempo.services.models import ApiKey, Base, Blob, Dataset, Installation, Job, Pipeline, Webhook
from genetempo.services.service import Service

FORMAT_VERSION = 1
# The installation names one store, and unfinished jobs start over.
_TABLES = [name for name in Base.metadata.tables if name not in ("installation", "units")]
_ROWS_AT_ONCE = 2000
_TRIES = 3


def back_up(service: Service, path: Path) -> None:
    """It only reads, and the service may run meanwhile. Only the file's owner can read it: it holds secrets."""
    if path.exists():
        raise InputError("file_in_use", f"{path} exists. Choose another name.")
    service.require_migrated()
    with (
        disks.whole_file(path, 0o600) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        _write(service, archive)


def _write(service: Service, archive: zipfile.ZipFile) -> None:
    """A snapshot is kept only if all its blobs could be copied. If one was freed first, the next does not need it."""
    copied, misses = set[str](), Counter[str]()

    def copy(digests: set[str]) -> bool:
        for digest in sorted(digests - copied):
            try:
                blob = service.blobs.open(digest)
            except (FileNotFoundError, DamagedError):
                misses[digest] += 1
                continue
            with blob, archive.open(zipfile.ZipInfo(f"blobs/{digest}"), "w", force_zip64=True) as entry:
                shutil.copyfileobj(blob, entry, 1 << 20)
            copied.add(digest)
        return digests <= copied

    in_use = select(Blob.digest).where(Blob.uses > 0)
    with service.database.read() as session:
        digests = set(session.scalars(in_use))
    copy(digests)  # the bulk goes first, since a snapshot that stays open makes the database grow
    while True:
        with service.database.snapshot() as session:
            if copy(digests := set(session.scalars(in_use))):
                _write_tables(session, archive)
                contents = {"revision": revision_of(session.connection()), "tables": _TABLES, "blobs": sorted(digests)}
                archive.writestr("manifest.json", json.dumps({"format_version": FORMAT_VERSION} | contents))
                return
            if lost := {digest for digest in digests - copied if misses[digest] >= _TRIES}:
                ids = [row.id for row in session.scalars(select(Dataset)) if lost & row.blobs.keys()]
                message = f"The stored data of {examples(ids)} is missing or damaged. Delete that, and try again."
                raise InputError("damaged_store", message)


def _write_tables(session: Session, archive: zipfile.ZipFile) -> None:
    for name in _TABLES:
        rows = select(Base.metadata.tables[name]).execution_options(yield_per=_ROWS_AT_ONCE)
        with io.TextIOWrapper(archive.open(f"tables/{name}.jsonl", "w", force_zip64=True), "utf-8") as lines:
            lines.writelines(json.dumps(dict(row)) + "\n" for row in session.execute(rows).mappings())


def restore(service: Service, path: Path) -> None:
    """Into an empty installation that is not running. If it fails, the installation is still empty."""
    with _read(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError("newer_format", "This backup was written by a newer genetempo. Upgrade to restore it.")
        require_known(manifest["revision"])
        with service.database.alone():
            service.migrate()
            with service.database.read() as session:
                _require_empty(session)
            for digest in manifest["blobs"]:
                with archive.open(f"blobs/{digest}") as blob:
                    if service.blobs.build(lambda file: shutil.copyfileobj(blob, file, 1 << 20)).digest != digest:
                        raise zipfile.BadZipFile(f"The blob {digest} does not match its digest")
            with service.database.altering() as connection, Session(connection) as session:
                _require_empty(session)
                own_id = session.execute(select(Installation.id)).scalar_one()
                _load_tables(connection, archive, manifest)
                session.execute(update(Installation).values(id=own_id))
                queue.start_over(session)


@contextmanager
def _read(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, KeyError, json.JSONDecodeError, UnicodeDecodeError) as fault:
        raise InputError("damaged_backup", f"{path} is damaged, or is no genetempo backup: {fault}.") from None


def _require_empty(session: Session) -> None:
    for model in (Dataset, Job, Pipeline, ApiKey, Webhook):
        if session.scalar(select(model.id).limit(1)):
            message = f"This installation has a {model.noun} already. Restore into a new data folder or database."
            raise InputError("not_empty", message)


def _load_tables(connection: Connection, archive: zipfile.ZipFile, manifest: dict[str, Any]) -> None:
    Base.metadata.drop_all(connection)
    connection.exec_driver_sql("DELETE FROM alembic_version")
    upgrade(connection, manifest["revision"])
    for table in _schema(connection).sorted_tables:
        if table.name in manifest["tables"]:
            connection.execute(delete(table))  # what the migrations put there
            with archive.open(f"tables/{table.name}.jsonl") as lines:
                while rows := [json.loads(line) for line in islice(lines, _ROWS_AT_ONCE)]:
                    connection.execute(insert(table), rows)
    upgrade(connection, "head")


def _schema(connection: Connection) -> MetaData:
    """The tables as they stand, which need not be this release's."""
    schema = MetaData()

    @event.listens_for(schema, "column_reflect")
    def keep_nulls(_: Any, __: Any, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    schema.reflect(connection)
    return schema
