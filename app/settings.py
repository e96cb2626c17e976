"""What a process takes from its environment. Everything else is configuration, and lives in SQL."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ByteSize, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

ENV_PREFIX = "MEDLEY_"
_ORIGIN = re.compile(r"\*|https?://[^/\s*]+")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("medley-data")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    api_key: SecretStr | None = None
    dask_address: str | None = None
    # An fsspec URL for versions that several hosts share; by default they stay in the data folder.
    versions_url: str | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    # Room for a full batch of 10,000 rows whose ids are as long as allowed.
    max_body_size: ByteSize = ByteSize(16 * 2**20)
    max_upload_size: ByteSize = ByteSize(4 * 2**30)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def isolated(cls, data_dir: Path) -> "Settings":
        """For generated rows. The environment is not read, since it may name a real database."""
        return cls.model_construct(data_dir=data_dir, log_level="warning")

    @property
    def has_key(self) -> bool:
        return self.admin_key is not None or self.api_key is not None

    def environment(self) -> dict[str, str]:
        """The variables that give another process these settings. An empty one means unset."""
        return {ENV_PREFIX + name.upper(): _as_variable(value) for name, value in self}

    @field_validator("admin_key", "api_key")
    @classmethod
    def _trim_key(cls, key: SecretStr | None) -> SecretStr | None:
        # A key read from a file often ends in a newline, which no header can carry.
        text = key.get_secret_value().strip() if key else ""
        return SecretStr(text) if text else None

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, origins: str | list[str]) -> list[str]:
        listed = origins.replace(",", " ").split() if isinstance(origins, str) else origins
        trimmed = [origin.lower().removesuffix("/") for origin in listed]
        if not all(map(_ORIGIN.fullmatch, trimmed)):
            raise ValueError("Give origins such as https://shop.example, separated by commas.")
        return trimmed

    @model_validator(mode="after")
    def _any_origin_needs_a_key(self) -> Self:
        if "*" in self.cors_origins and not self.has_key:
            raise ValueError(
                "MEDLEY_CORS_ORIGINS=* lets every web page read your data. Name the origins, or set a key."
            )
        return self


def _as_variable(value: object) -> str:
    match value:
        case None:
            return ""
        case SecretStr():
            return value.get_secret_value()
        case tuple():
            return ",".join(value)
        case _:
            return str(value)
