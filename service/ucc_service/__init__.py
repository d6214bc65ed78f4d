"""Serves a bundle with the log of changes laid over it. Never imports torch or the trainer."""
