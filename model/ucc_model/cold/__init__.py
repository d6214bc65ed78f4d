"""Items that arrive after training."""
