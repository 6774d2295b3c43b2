"""The service's settings. Each is read from the variable `PEDCC_<NAME>`."""

from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pedcc import locations
from pedcc.errors import Misconfigured

_ORIGIN = r"(\*|[a-z][a-z0-9+.-]*://[^/,*\s]+/?)"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PEDCC_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=locations.default_data_dir)
    cache_dir: Path = Field(default_factory=locations.default_cache_dir)
    admin_key: SecretStr | None = None
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    storage_url: str | None = None
    encoder: str | None = None
    encoder_dir: Path | None = None
    keep_images: bool = True
    tuning: Literal["auto", "manual"] = "auto"
    tuning_quiet_seconds: NonNegativeFloat = 60
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt | None = None
    root_path: str = Field("", pattern=r"^(/[A-Za-z0-9._~-]+)*/?$")
    cors_origins: str = Field("", pattern=rf"^({_ORIGIN}(, *{_ORIGIN})*)?$")
    log_format: Literal["text", "json"] = "text"

    max_image_pixels: PositiveInt = 120_000_000
    max_image_bytes: PositiveInt = 128 * 2**20
    max_task_files: PositiveInt = 250_000
    max_task_bytes: PositiveInt = 25 * 2**30
    max_batch_files: PositiveInt = 10_000
    max_batch_bytes: PositiveInt = 4 * 2**30
    max_classes: PositiveInt = 20_000
    max_queued_tasks: PositiveInt = 1_000
    max_waiting_predictions: PositiveInt = 512
    max_reviews: PositiveInt = 1_000
    max_loaded_collections: PositiveInt = 64
    idle_collection_seconds: PositiveFloat = 24 * 3600
    upload_stall_seconds: PositiveFloat = 30

    lease_seconds: PositiveFloat = 30
    sweep_seconds: PositiveFloat = 5
    max_attempts: PositiveInt = 3
    trainer_stall_seconds: PositiveFloat = 300
    checkpoint_seconds: PositiveFloat = 30
    shutdown_seconds: NonNegativeFloat = 5
    outage_seconds: NonNegativeFloat = 300
    failed_upload_seconds: NonNegativeFloat = 7 * 24 * 3600
    report_seconds: PositiveFloat = 365 * 24 * 3600
    review_seconds: PositiveFloat = 14 * 24 * 3600
    orphan_seconds: PositiveFloat = 3600

    def revealed(self) -> dict[str, object]:
        """Every setting, secrets included, to hand to a child process."""
        return {name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in self}

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir.absolute() / "registry.sqlite"

    @property
    def registry_url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{quote(str(self.sqlite_file))}"

    @property
    def store_url(self) -> str:
        return self.storage_url or (self.data_dir.absolute() / "store").as_uri()


def load_settings(data_dir: Path | None = None) -> Settings:
    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        causes = (f"PEDCC_{str(problem['loc'][0]).upper()}: {problem['msg']}." for problem in error.errors())
        raise Misconfigured(" ".join(causes)) from None
