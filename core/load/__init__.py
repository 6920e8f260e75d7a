"""Reads a recording into a Profile."""

lazy from perftui.core.load.loader import describe, load

__all__ = ["describe", "load"]
