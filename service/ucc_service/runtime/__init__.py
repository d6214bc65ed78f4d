"""A worker's state, kept in step with the store."""
