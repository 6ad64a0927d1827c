"""Settings, from environment variables and `.env`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    BeforeValidator,
    DirectoryPath,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

Platform: TypeAlias = Literal["kubernetes", "systemd"]


def usual_workers() -> int:
    """One for each core that this process may use, and at most four."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 4)


def _extra_fields(value: Any) -> Any:
    fields = json.loads(value) if isinstance(value, str) else value
    if isinstance(fields, dict) and (taken := fields.keys() & {"model", "messages", "tools", "stream"}):
        raise ValueError(f"it may not set {', '.join(sorted(taken))}")
    return fields


class _Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ONCALL_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )


class TwinSettings(_Settings):
    twin_home: Path = Path("/var/cache/oncall-env")  # holds the image, and the volumes of running guests
    twin_guests: PositiveInt = 8  # that one process may run at once


class ClientSettings(_Settings):
    api_key: SecretStr | None = None  # that the server demands, and our own clients send


class ServerSettings(ClientSettings):
    host: str = "127.0.0.1"
    port: int = Field(default=7860, ge=0, le=65535)
    second_port: int | None = Field(default=None, ge=0, le=65535)
    workers: PositiveInt = Field(default_factory=usual_workers)
    web: bool = True
    web_model_episodes_per_hour: NonNegativeInt = 20  # that all visitors together may start
    max_sessions: PositiveInt = 1024  # over HTTP, and as many again over /ws
    session_idle_seconds: PositiveFloat = 1800
    max_request_bytes: PositiveInt = 2**20


class ModelSettings(_Settings):
    # These go by the names that OpenEnv's users know, without our prefix.
    model_name: str = Field(default="", validation_alias="MODEL_NAME")
    api_base_url: str | None = Field(default=None, validation_alias="API_BASE_URL")
    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    hf_token: SecretStr | None = Field(default=None, validation_alias="HF_TOKEN")

    model_timeout_seconds: PositiveFloat = 120
    model_retries: NonNegativeInt = 4
    context_chars: PositiveInt | None = None  # without it, only what the endpoint refuses is trimmed
    # Sent only when set: some models refuse any value.
    temperature: NonNegativeFloat | None = None
    max_tokens: PositiveInt | None = None
    reasoning_effort: str | None = None
    extra_body: Annotated[dict[str, Any], NoDecode, BeforeValidator(_extra_fields)] = Field(
        default={}, repr=False
    )

    @property
    def base_url(self) -> str | None:
        return self.api_base_url or self.openai_base_url

    @property
    def has_endpoint(self) -> bool:
        return bool(self.base_url or self.openai_api_key or self.hf_token)


class InferenceSettings(ModelSettings):
    env_base_url: str | None = Field(default=None, validation_alias="ENV_BASE_URL")


class ResponderSettings(InferenceSettings, ClientSettings):
    responder_home: Path = Path("~/.local/share/oncall-env")
    database_url: SecretStr | None = Field(default=None, validation_alias="DATABASE_URL")
    runbooks: DirectoryPath | None = None
    platform: Platform = "kubernetes"
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"  # on the Hub, or a folder
    web_search: bool = False
    logs: DirectoryPath | None = None  # that are read when an alert fires
    baseline: DirectoryPath | None = None
    approval_seconds: PositiveFloat = 900
    breaker_failures: PositiveInt = 3  # in a row
    breaker_changes_per_hour: PositiveInt = 5

    @property
    def home(self) -> Path:
        return self.responder_home.expanduser()
