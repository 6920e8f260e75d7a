"""Machine code to instructions, for each architecture."""
