"""The perf.data format: header, features and records."""
