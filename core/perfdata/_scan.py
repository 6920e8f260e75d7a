"""The walk over records."""
