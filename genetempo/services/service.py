"""What one process of the service holds."""

import hashlib

from genetempo.core.errors import InputError
from genetempo.services.blobs import BlobStore
from genetempo.services.database import Database
from genetempo.services.settings import Settings

_MARKER = b"This is a genetempo blob store."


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

    def migrate(self) -> None:
        self.database.migrate()
        self.blobs.build(lambda file: file.write(_MARKER))

    def require_migrated(self) -> None:
        """Refuse to join a cluster with an old schema, or with a blob store that the others do not use."""
        self.database.require_current()
        try:
            self.blobs.open(hashlib.sha256(_MARKER).hexdigest()).close()
        except FileNotFoundError:
            raise InputError(
                "store_not_shared",
                f"{self.settings.store} is not the blob store that genetempo migrate set up. The API and all workers "
                "must share one: set GENETEMPO_STORE_URL.",
            ) from None
