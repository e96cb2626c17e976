"""What a process takes from its environment. Everything else is configuration, and lives in SQL."""

from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEDLEY_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("medley-data")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    api_key: SecretStr | None = None
    dask_address: str | None = None
    # An fsspec URL for versions that several hosts share; by default they stay in the data folder.
    versions_url: str | None = None

    def environment(self) -> dict[str, str]:
        """The variables that give another process these settings. An empty one means unset."""
        return {f"MEDLEY_{name.upper()}": _as_variable(value) for name, value in self}


def _as_variable(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return "" if value is None else str(value)
