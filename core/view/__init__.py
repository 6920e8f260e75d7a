"""Columns and rows, and their plain-text rendering."""
