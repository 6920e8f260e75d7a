"""What each place in the code cost, by itself and through its callees."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.query import Query
from perftui.core.analysis.selection import Selection, select
from perftui.core.analysis.transforms import nearest, restack
from perftui.core.arrays import I32, I64, Flags, Integers, sum_by
from perftui.core.profile import Profile


class Weights(NamedTuple):
    """Two columns with a row for each frame, instruction or line."""

    period: I64
    samples: I64

    def take(self, rows: Integers) -> Weights:
        return Weights(self.period[rows], self.samples[rows])

    def grouped(self, groups: Integers, count: int) -> Weights:
        return Weights(sum_by(groups, self.period, count), sum_by(groups, self.samples, count))


def kept_samples(profile: Profile, query: Query) -> Selection:
    """The query's samples, without those that its transforms drop. No transform moves a cost to other code."""
    selection = select(profile, query)
    kept = restack(profile, query).leaves >= 0
    return replace(selection, period=selection.period * kept, count=selection.count * kept)


def sampled_frames(selection: Selection, event: int) -> Weights:
    """By real frame: the samples that were taken there."""
    profile = selection.profile
    traces = profile.traces.event == event
    return _traces(selection).take(traces).grouped(_leaves(profile)[traces], len(profile.frames))


def branch_ends(selection: Selection, event: int) -> Weights:
    """By real frame: the branch entries that start or end there."""
    profile = selection.profile
    stacks = profile.require_branches()
    branches = stacks.branches
    chosen = (profile.traces.event == event)[profile.samples.trace]
    if selection.samples is not None:
        chosen &= selection.samples
    entries = stacks.entries if chosen.all() else stacks.entries[np.repeat(chosen, np.diff(stacks.starts))]
    taken = np.tile(sum_by(entries, 1, len(branches)), 2)
    ends = sum_by(
        profile.frames.host[np.append(branches.source, branches.target)], taken, len(profile.frames)
    )
    return Weights(ends, ends)


def calling_frames(selection: Selection, events: tuple[int, ...], inside: Flags) -> list[Weights]:
    """For each event, by frame of one function: the samples taken in what it called from there.

    `inside` marks the function's frames. A sample counts once, at the innermost of them, so that the
    function's own samples and these add up to its Children even when it recurses.
    """
    profile = selection.profile
    stacks, traces = profile.stacks, profile.traces
    node = nearest(stacks, inside[stacks.frame])[traces.stack]
    through = np.flatnonzero((node >= 0) & ~inside[_leaves(profile)])
    return [
        _traces(selection).take(rows).grouped(stacks.frame[node[rows]], len(profile.frames))
        for rows in (through[traces.event[through] == event] for event in events)
    ]


def _traces(selection: Selection) -> Weights:
    return Weights(selection.period, selection.count)


def _leaves(profile: Profile) -> I32:
    return profile.frames.host[profile.stacks.frame[profile.traces.stack]]
