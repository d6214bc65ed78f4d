"""The store's Alembic migrations. Each is named for the format that it leads to."""

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection


def migrate(connection: Connection) -> None:
    """Bring the tables to the latest format, inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "ucc_service.store:migrations")
    command.upgrade(config, "head")
