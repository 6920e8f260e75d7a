"""Runs perftui beside perf and samply: `python -m benchmark --help`."""
