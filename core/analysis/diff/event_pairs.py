"""Which events of several recordings count the same thing."""

import re
from collections.abc import Sequence

from perftui.core.analysis.events import event_tables
from perftui.core.errors import PerftuiError
from perftui.core.profile import Event, Profile

# Hardware, software, cache and raw events. Other types and their configs are numbered at boot.
_FIXED_TYPES = (0, 1, 3, 4)
_MODIFIERS = re.compile(r"(?::|(?<=/))([ukhpPGHSDIWebR]+)$")


def pair_events(profiles: Sequence[Profile]) -> list[tuple[int, ...]]:
    """For each event that every recording has samples of, its row in each. There is at least one."""
    sampled = [[event for (event,) in event_tables(profile, group=False)] for profile in profiles]
    partners = [
        _partners({e: profiles[0].events[e] for e in sampled[0]}, {e: profile.events[e] for e in events})
        for profile, events in zip(profiles, sampled, strict=True)
    ]
    common = [event for event in sampled[0] if all(event in found for found in partners)]
    if not common:
        lists = (
            f"{profile.recording.path} has {', '.join(profile.events[event].name for event in events)}"
            for profile, events in zip(profiles, sampled, strict=True)
        )
        raise PerftuiError(f"the recordings have no event in common: {'; '.join(lists)}")
    return [tuple(found[event] for found in partners) for event in common]


def _partners(baseline: dict[int, Event], other: dict[int, Event]) -> dict[int, int]:
    """The closest pairs first, and each event once."""
    candidates = [
        (distance, mine, theirs)
        for mine in baseline
        for theirs in other
        if (distance := _distance(baseline[mine], other[theirs]))
    ]
    found: dict[int, int] = {}
    for _, mine, theirs in sorted(candidates):
        if mine not in found and theirs not in found.values():
            found[mine] = theirs
    return found


def _distance(one: Event, other: Event) -> tuple[bool, ...] | None:
    """None if they cannot be compared."""
    (name, levels), (other_name, other_levels) = _parse(one.name), _parse(other.name)
    has_same_code = one.type in _FIXED_TYPES and (one.type, one.config) == (other.type, other.config)
    are_clocks = one.counts_nanoseconds and other.counts_nanoseconds
    if not (name == other_name or has_same_code or are_clocks) or levels.isdisjoint(other_levels):
        return None
    return one.name != other.name, levels != other_levels, name != other_name, not has_same_code


def _parse(name: str) -> tuple[str, set[str]]:
    """The name without modifiers or the main CPU's unit, and the privilege levels that the event counts."""
    modifiers = _MODIFIERS.search(name)
    levels = set("ukh").intersection(modifiers[1] if modifiers else "")
    return re.sub(r"^cpu(?:_core)?/(.*)/$", r"\1", _MODIFIERS.sub("", name)), levels or set("ukh")
