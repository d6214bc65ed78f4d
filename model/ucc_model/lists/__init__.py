"""The lists that the ranker does not make, and what is said about a list."""
