"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable
from enum import Enum


class Phase(Enum):
    PROCESSING = "Processing"  # counts bytes
    RESORTING = "Resorting"  # counts entries


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


# Called with the phase, the amount done and the total, or 0 for a total that is not known yet.
type Progress = Callable[[Phase, int, int], None]


def no_progress(phase: Phase, done: int, total: int) -> None:
    """The callback for callers that do not watch."""
