"""The VOICEID_* environment variables."""

import os
import re
from base64 import urlsafe_b64decode
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretBytes,
    SecretStr,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEGABYTE = 1024 * 1024


def _decode_key(text: str | None) -> bytes | None:
    if text is None:
        return None
    if not re.fullmatch(r"[\w+/-]{43}=?", text.strip(), re.ASCII):
        raise ValueError("must be 32 bytes in URL-safe base64, as from `openssl rand -base64 32`")
    return urlsafe_b64decode(text.strip().rstrip("=") + "=")


EncryptionKey = Annotated[SecretBytes | None, BeforeValidator(_decode_key)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VOICEID_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("voiceid", appauthor=False))
    database_url: SecretStr | None = None
    api_key: SecretStr | None = None
    encryption_key: EncryptionKey = None
    old_encryption_key: EncryptionKey = None
    twilio_auth_token: SecretStr | None = None
    public_url: str | None = Field(None, pattern=r"^(https?|wss?)://")
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    engine: str | None = None
    max_false_match_rate: float = Field(0.01, gt=0, le=1)
    threads: PositiveInt | None = None
    recording_threads: NonNegativeInt = 1
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_upload_bytes: PositiveInt = 100 * MEGABYTE
    max_audio_seconds: PositiveFloat = 20 * 60
    max_timeline_upload_bytes: PositiveInt = 1024 * MEGABYTE
    max_timeline_seconds: PositiveFloat = 3 * 60 * 60
    max_timelines: PositiveInt = 8
    max_queued_recordings: PositiveInt = 1000
    max_stored_audio_bytes: PositiveInt = 20 * 1024 * MEGABYTE
    max_stream_seconds: PositiveFloat = 3 * 60 * 60
    max_streams: PositiveInt = 64
    stream_idle_seconds: PositiveFloat = 30
    max_channels: PositiveInt = 8
    max_sample_rate: PositiveInt = 192_000
    max_files: PositiveInt = 50
    max_samples_per_speaker: PositiveInt = 100
    max_name_length: PositiveInt = 200
    max_metadata_bytes: PositiveInt = 16 * 1024
    max_page_size: int = Field(1000, ge=1, le=10_000)
    max_queue: NonNegativeInt = 64

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_on_commas(cls, origins: object) -> object:
        if isinstance(origins, str):
            return [origin.rstrip("/") for origin in origins.replace(",", " ").split()]
        return origins

    @field_validator("log_level", mode="before")
    @classmethod
    def _lower_case(cls, level: str) -> str:
        return level.lower()

    @property
    def batch_threads(self) -> int:
        """For work that has the machine to itself, such as a rebuild."""
        return self.threads or os.process_cpu_count() or 1

    @property
    def models_dir(self) -> Path:
        return self.data_dir / "models"
