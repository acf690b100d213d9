"""What one process of the service holds."""

from genetempo.core.errors import InputError
from genetempo.services.blobs import BlobStore
from genetempo.services.database import Database
from genetempo.services.settings import Settings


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
        self.blobs.mark()

    def require_migrated(self) -> None:
        """Refuse to join a cluster with an old schema, or with a blob store that the others do not use."""
        self.database.require_current()
        if not self.blobs.is_marked():
            raise InputError(
                "store_not_shared",
                f"{self.settings.store} is not the blob store that genetempo migrate set up. The API and all workers "
                "must share one: set GENETEMPO_STORE_URL.",
            )
