"""What each `ucc` command does."""
