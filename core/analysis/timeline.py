"""How many samples fell when, in all and for each thread or CPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from perftui.core.analysis.query import Query
from perftui.core.analysis.selection import select
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.arrays import I32, I64, group, sum_by
from perftui.core.profile import Profile

_BATCH = 1 << 20  # samples at a time, which bounds the temporary arrays


class Lanes(StrEnum):
    """The sort key that splits the timeline."""

    THREADS = "tid"
    CPUS = "cpu"


@dataclass(frozen=True, slots=True)
class Timeline:
    """Lanes go heaviest first."""

    edges: Sequence[int]  # slot i holds the times from edges[i] up to, and without, edges[i + 1]
    kind: Lanes
    ids: Sequence[int]  # by lane: the tid or the CPU
    labels: Sequence[str]
    periods: I64  # by lane
    counts: I32  # by lane and slot

    def times(self, slots: range) -> tuple[int, int]:
        """As a range of Query.times."""
        return self.edges[slots.start], self.edges[slots.stop] - 1


def timeline(profile: Profile, query: Query, kind: Lanes, slots: int) -> Timeline:
    """Over the whole recording, whatever the query's time range."""
    event = query.events[query.order_by_event]
    selection = select(profile, replace(query, events=(event,), times=()))
    traces = np.flatnonzero(selection.count).astype(np.int32)
    key = KEYS[kind]
    ids = key.identify(profile, query, traces)
    groups, first = group(ids)
    periods = sum_by(groups, selection.period[traces], len(first))
    order = np.lexsort((ids[first], -periods))
    lane_of_trace = np.full(len(profile.traces), len(first))  # one more lane takes the samples left out
    lane_of_trace[traces] = np.argsort(order)[groups]

    samples = profile.samples
    start, end = int(samples.time.min()), int(samples.time.max()) + 1
    edges = [start + (end - start) * slot // slots for slot in range(slots + 1)]
    counts = np.zeros((len(first) + 1) * slots, np.int32)
    for at in range(0, len(samples), _BATCH):
        slot = np.searchsorted(edges[1:-1], samples.time[at : at + _BATCH], side="right")
        np.add.at(counts, lane_of_trace[samples.trace[at : at + _BATCH]] * slots + slot, np.int32(1))
    labels = [label.strip() for label in key.label(profile, query, traces[first[order]])]
    return Timeline(
        edges, kind, ids[first[order]].tolist(), labels, periods[order], counts.reshape(-1, slots)[:-1]
    )


def other_times(ranges: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Everything that the ranges leave out."""
    others, start = [], 0
    for first, last in sorted(ranges):
        if first > start:
            others.append((start, first - 1))
        start = max(start, last + 1)
    return (*others, (start, 2**63 - 1)) if start < 2**63 else tuple(others)
