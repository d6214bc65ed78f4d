"""Alembic runs this file to get its connection."""

from alembic import context

from ucc_service.store.tables import MIGRATIONS

context.configure(context.config.attributes["connection"], version_table=MIGRATIONS)
context.run_migrations()
