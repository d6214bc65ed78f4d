"""What the lists earn: their ids, counts, clicks and purchases, and experiments."""
