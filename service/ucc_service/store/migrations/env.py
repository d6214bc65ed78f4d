"""Alembic runs this file to get its connection."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="ucc_migrations")
context.run_migrations()
