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
