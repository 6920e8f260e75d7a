"""Which samples a query is about, and what they weigh."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.query import Query
from perftui.core.arrays import I64, Flags, sum_by
from perftui.core.profile import Profile, once_per_profile


class Total(NamedTuple):
    period: int
    samples: int


@dataclass(frozen=True, eq=False)
class Selection:
    """The samples of the query's events, CPUs, times and threads."""

    profile: Profile
    period: I64  # by trace; 0 for a trace that is left out
    count: I64
    totals: Sequence[Total]  # for each of the query's events, before the filters on threads
    in_time: Flags | None  # by sample; None if there is no time range
    in_total: Flags  # by trace: whether it counts towards `totals`

    @cached_property
    def samples(self) -> Flags | None:
        """Whether each sample is selected. None if all are."""
        if self.count.sum() == len(self.profile.samples):
            return None
        chosen = (self.count > 0)[self.profile.samples.trace]
        return chosen if self.in_time is None else chosen & self.in_time


def select(profile: Profile, query: Query) -> Selection:
    traces = profile.traces
    in_time = _in_time(profile, query)
    period, count = trace_weights(profile) if in_time is None else _weights(profile, in_time)
    on_cpu = np.isin(traces.cpu, list(query.cpus)) if query.cpus else np.ones(len(traces), np.bool)
    by_event = [on_cpu & (traces.event == event) for event in query.events]
    totals = [Total(int(period.sum(where=mine)), int(count.sum(where=mine))) for mine in by_event]
    in_total = np.logical_or.reduce(by_event)
    chosen = in_total & _threads(profile, query)[traces.thread]
    return Selection(profile, period * chosen, count * chosen, totals, in_time, in_total)


@once_per_profile
def trace_weights(profile: Profile) -> tuple[I64, I64]:
    """The period and the number of the samples in each trace."""
    return _weights(profile, slice(None))


def _weights(profile: Profile, chosen: Flags | slice) -> tuple[I64, I64]:
    trace, size = profile.samples.trace[chosen], len(profile.traces)
    return sum_by(trace, profile.samples.period[chosen], size), sum_by(trace, 1, size)


def _in_time(profile: Profile, query: Query) -> Flags | None:
    if not query.times:
        return None
    time = profile.samples.time
    inside = np.zeros(len(time), np.bool)
    for start, end in query.times:
        inside |= (time >= start) & (time <= end)
    return inside


def _threads(profile: Profile, query: Query) -> Flags:
    threads = profile.threads
    chosen = np.ones(len(threads), np.bool)
    if query.comms:
        chosen &= np.array([comm in query.comms for comm in threads.comm], np.bool)
    if query.pids:
        chosen &= np.isin(threads.pid, list(query.pids))
    if query.tids:
        chosen &= np.isin(threads.tid, list(query.tids))
    return chosen
