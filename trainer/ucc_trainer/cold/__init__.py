"""Learns who takes a new item, from items that the validation fit never saw."""
