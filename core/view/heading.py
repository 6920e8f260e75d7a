"""The lines above a table that say what was counted."""

from collections.abc import Sequence

from perftui.core.analysis.selection import Total
from perftui.core.profile import Profile


def event_name(profile: Profile, events: Sequence[int]) -> str:
    names = [profile.events[event].name for event in events]
    if len(names) == 1:
        return names[0]
    leader = profile.events[events[0]]
    is_recorded_group = profile.events[events[1]].leader == events[0]
    return (
        f"{leader.group_name or 'anon group'} {{ {', '.join(names)} }}"
        if is_recorded_group
        else ", ".join(names)
    )


def heading(profile: Profile, events: Sequence[int], totals: Sequence[Total]) -> list[str]:
    """In perf's words and layout, because scripts read these two lines."""
    samples, unit = sum(total.samples for total in totals), " "
    for larger in "KMG":
        if samples > 1000:
            samples, unit = samples // 1000, larger
    noun = "events" if len(events) > 1 else "event"
    return [
        f"Samples: {samples}{unit} of {noun} '{event_name(profile, events)}'",
        f"Event count (approx.): {sum(total.period for total in totals)}",
    ]
