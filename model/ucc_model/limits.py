"""Numbers that the client needs too. It must load without NumPy, so they stand apart."""

MAX_ID_LENGTH = 256
LIST_LENGTH = 20
RETRY_SECONDS = 60
"""For so long, undated events that are sent again are taken for a retry."""
