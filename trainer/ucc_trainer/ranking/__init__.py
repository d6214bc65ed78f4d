"""Learns how to weigh the signals, from questions whose answers are known."""
