"""The UCC method and the saved model."""
