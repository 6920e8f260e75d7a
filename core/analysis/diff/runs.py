"""What is compared: sides, each made of one run or of several."""

from collections.abc import Sequence
from dataclasses import dataclass

from perftui.core.profile import Profile

type Ranges = tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Run:
    """One event of one recording, or of some of its time."""

    recording: int  # a position in Pairing.profiles
    event: int
    times: Ranges = ()
    scale: float = 1  # multiplies its periods


@dataclass(frozen=True, slots=True)
class Side:
    """The first side is the baseline. The figures of a side are the means of its runs."""

    label: str
    runs: Sequence[Run]


def range_sides(profile: Profile, event: int, inside: Ranges, outside: Ranges) -> list[Side]:
    """The rest of a recording as the baseline, scaled to the length of the range that it is compared with."""
    length, rest = _duration(profile, inside), _duration(profile, outside)
    return [
        Side("the rest, at equal length", [Run(0, event, outside, length / rest)]),
        Side("the range", [Run(0, event, inside)]),
    ]


def _duration(profile: Profile, ranges: Ranges) -> int:
    """The nanoseconds of the recording that the ranges cover; at least 1."""
    reached, last = int(profile.samples.time.min()), int(profile.samples.time.max())
    covered = 0
    for start, end in sorted(ranges):
        start, end = max(start, reached), min(end, last) + 1
        covered += max(end - start, 0)
        reached = max(reached, end)
    return max(covered, 1)
