"""Threads, commands and memory maps over time."""
