"""The environment variables that the service reads. Commands declare theirs on their options."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Environment(BaseSettings):
    """Each field is the variable `UCC_<NAME>`. An empty variable counts as not set."""

    model_config = SettingsConfigDict(env_prefix="UCC_", env_ignore_empty=True)

    home: Path | None = None
    database_url: str | None = Field(default=None, repr=False)
    admin_key: str | None = Field(default=None, repr=False)
    read_key: str | None = Field(default=None, repr=False)
