"""Address spaces over time."""
