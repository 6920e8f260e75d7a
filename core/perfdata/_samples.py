"""Sample records to columns."""
