"""Everything written since a training, on SQLite or PostgreSQL."""
