"""Which model is live."""
