"""Call frame information."""
