"""Sources of candidates and of features."""
