"""Comparing recordings: what pairs with what, what changed, and whether noise explains it."""
