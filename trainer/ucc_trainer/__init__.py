"""From a file of interactions to a bundle."""
