"""The rows and columns of a diff."""
