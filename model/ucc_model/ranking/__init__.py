"""From a query to a list."""
