"""Ids, events and the catalogue."""
