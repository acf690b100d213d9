"""What one process of the service holds: a database, and the blob store that belongs to it.

A service frees the blobs that its database does not know. So the store names its owner, and any other database is
refused: even a copy of the owner, which would soon know too few.
"""

import os
from typing import NamedTuple

from sqlalchemy import select

from genetempo.core.errors import InputError
from genetempo.services import postgres
from genetempo.services.blobs import BlobStore
from genetempo.services.database import Database
from genetempo.services.models import Blob, Installation, new_id
from genetempo.services.settings import Settings


class _Owner(NamedTuple):
    id: str
    place: str


class Service:
    def __init__(self, settings: Settings) -> None:
        if not (settings.database_url and settings.store_url):
            try:
                settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as fault:
                message = f"The folder {settings.data_dir} cannot be made: {fault.strerror}. Set GENETEMPO_DATA_DIR."
                raise InputError("invalid_setting", message) from None
        self.settings = settings
        self.database = Database(settings)
        self.blobs = BlobStore(settings.store)

    def migrate(self, *, moved: bool = False) -> None:
        """Set up or upgrade both. `moved` says that the database replaces the one that it is a copy of."""
        self.database.migrate()
        owner = self._store_owner()
        if owner is None and self.blobs.is_empty():
            self._take_empty_store()
        elif moved and owner and owner.id == (own := self._as_owner()).id:
            self.blobs.mark("\n".join(own))
        self.require_own_store()

    def require_migrated(self) -> None:
        self.database.require_current()
        with self.database.opening():
            self.require_own_store()

    def require_own_store(self) -> None:
        owner, own, store = self._store_owner(), self._as_owner(), self.settings.store
        if owner is None:
            raise InputError(
                "store_not_shared",
                f"{store} is not the blob store that was set up with this database. The API and all workers must "
                "share that one, and a new installation needs an empty one: set GENETEMPO_STORE_URL.",
            )
        if owner.id != own.id:
            raise InputError(
                "store_taken",
                f"The blob store {store} belongs to another database, whose data this one would delete. Check "
                "GENETEMPO_DATABASE_URL, or set GENETEMPO_STORE_URL to a store of its own.",
            )
        if owner.place != own.place:
            raise InputError(
                "store_taken",
                f"This database is a copy of the one that owns the blob store {store}, or it has been moved. If it "
                "replaces that one, or this is a copy of the store, run: genetempo migrate --moved",
            )

    def _take_empty_store(self) -> None:
        with self.database.write() as session:
            installation = session.scalars(select(Installation).with_for_update()).one()
            if self._store_owner() is None and not session.scalar(select(Blob.digest).limit(1)):
                installation.id = new_id("inst")  # which gives up any earlier store
                self.blobs.mark("\n".join(self._as_owner()._replace(id=installation.id)))

    def _store_owner(self) -> _Owner | None:
        return None if (mark := self.blobs.read_mark()) is None else _Owner(*mark.partition("\n")[::2])

    def _as_owner(self) -> _Owner:
        file, folder = self.database.file, self.blobs.folder
        with self.database.read() as session:
            own_id = session.execute(select(Installation.id)).scalar_one()
            if file is None:
                return _Owner(own_id, postgres.identity(session))
        # Relative, so that a data folder can be moved or copied whole.
        return _Owner(own_id, os.path.relpath(file, folder.resolve()) if folder else str(file))
