"""Symbol listings in text."""
