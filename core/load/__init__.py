"""From a recording to a Profile."""
