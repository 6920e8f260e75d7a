"""Tests of branch recordings, and the tracer that simulates them."""
