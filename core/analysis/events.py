"""Which events of a recording make up each table."""

import numpy as np

from perftui.core.analysis.selection import trace_weights
from perftui.core.arrays import sum_by
from perftui.core.profile import Profile


def event_tables(profile: Profile, group: bool | None = None) -> list[tuple[int, ...]]:
    """The events of each table that has samples.

    Recorded groups share a table unless `group` is False. True also joins events that were recorded apart.
    """
    _, count = trace_weights(profile)
    sampled = np.flatnonzero(sum_by(profile.traces.event, count, len(profile.events))).tolist()
    if group is False:
        return [(event,) for event in sampled]
    groups: dict[int, list[int]] = {}
    for number, event in enumerate(profile.events):
        groups.setdefault(event.leader, []).append(number)
    if group and sampled and len(groups) == len(profile.events):
        return [tuple(sampled)]
    return [tuple(members) for members in groups.values() if set(members) & set(sampled)]
