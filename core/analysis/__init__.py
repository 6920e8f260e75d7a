"""Pure functions of a Profile and a Query."""
