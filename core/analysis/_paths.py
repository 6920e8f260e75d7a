"""Loops over call paths."""
