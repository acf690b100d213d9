"""The service's settings: `GENETEMPO_*` environment variables."""

from pathlib import Path
from typing import Any, Literal

import psutil
from platformdirs import user_data_path
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from genetempo.core.errors import InputError
from genetempo.core.formats.options import Limits
from genetempo.core.sharded import available_threads

_READING = Limits()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GENETEMPO_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("genetempo"))
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    store_url: str | None = None
    threads: int = Field(default_factory=available_threads, ge=1)
    webhook_hosts: str = ""
    log_level: Literal["INFO", "WARNING", "ERROR"] = "INFO"

    max_queued_jobs: int = Field(default=10_000, gt=0)
    max_storage_bytes: int = Field(default=100 * 10**9, gt=0)
    max_requests_per_minute: int = Field(default=12_000, gt=0)
    max_job_seconds: float = Field(default=24 * 3600, gt=0)
    max_read_seconds: float = Field(default=600, gt=0)
    max_memory_bytes: int = Field(default_factory=lambda: psutil.virtual_memory().total // 2, gt=0)
    max_bytes: int = Field(default=_READING.max_bytes, gt=0)
    max_unpacked_bytes: int = Field(default=_READING.max_unpacked_bytes, gt=0)
    max_cells: int = Field(default=_READING.max_cells, gt=0)
    max_line_bytes: int = Field(default=_READING.max_line_bytes, gt=0)
    lease_seconds: float = Field(default=30, ge=2)
    database_timeout_seconds: float = Field(default=30, ge=2, le=86_400)

    @classmethod
    def load(cls, **overrides: Any) -> "Settings":
        """Read the environment, naming the variable that is wrong."""
        try:
            settings = cls(**overrides)
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            raise InputError("invalid_setting", f"GENETEMPO_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
        if settings.broker_url and not (settings.database_url or "").startswith("postgres"):
            message = "Workers need a database that they can share: set GENETEMPO_DATABASE_URL to a Postgres address."
            raise InputError("invalid_setting", message)
        return settings

    @property
    def store(self) -> str:
        return self.store_url or (self.data_dir.resolve() / "blobs").as_uri()

    @property
    def reading_limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})
