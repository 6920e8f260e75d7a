"""What is compared: sides, each made of one run or of several."""

from collections.abc import Sequence
from dataclasses import dataclass

from perftui.core.errors import PerftuiError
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
    if rest <= length // 100:
        raise PerftuiError("The range covers the recording, so nothing is left to compare it with")
    first = int(profile.samples.time.min())
    start, end = max(min(inside)[0] - first, 0), min(max(inside)[1], int(profile.samples.time.max())) - first
    return [
        Side("the rest, at equal length", [Run(0, event, outside, length / rest)]),
        Side(f"{start / 1e9:.3f}s to {end / 1e9:.3f}s", [Run(0, event, inside)]),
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
