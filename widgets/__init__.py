"""Textual widgets that paint rows and post messages."""
