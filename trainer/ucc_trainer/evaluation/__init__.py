"""Scores lists against held-out events, and reports on them."""
