"""Presets, and the search for settings."""
