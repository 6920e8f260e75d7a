"""Basic blocks: the straight runs of code between neighbouring entries of branch stacks."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from perftui.core._intern import Interner
from perftui.core.analysis.selection import Selection
from perftui.core.arrays import I32, I64, U64, Flags, Integers, group, sum_by
from perftui.core.profile import BranchStacks, Profile

_SAMPLES_AT_ONCE = 1 << 14  # keeps the temporary columns in the processor's cache


@dataclass(frozen=True, slots=True)
class Blocks:
    """Distinct by function, start and end. Only passes whose cycles were recorded count."""

    function: I32
    start_frame: I32  # -1 if the start is not known
    end_frame: I32
    start: U64  # the address of the first instruction; 0 if it is not known
    end: U64  # the address of the branch that ends the block, and belongs to it
    passes: I64
    cycles: I64  # over all passes
    min_cycles: I64
    max_cycles: I64

    def __len__(self) -> int:
        return len(self.function)

    @property
    def has_start(self) -> Flags:
        return self.start_frame >= 0

    def take(self, rows: Integers) -> Blocks:
        return Blocks(*(getattr(self, column.name)[rows] for column in fields(self)))


def basic_blocks(profile: Profile, selection: Selection) -> Blocks:
    """The blocks of the selected samples, in order of first appearance. The profile must have branches.

    A block's start is not known for the oldest entry of a stack, when the entry before it leads to another
    function or not to an earlier address, or when only some kinds of branch were recorded.
    """
    stacks = profile.require_branches()
    frames, branches = profile.frames, stacks.branches
    entry, start_frame, passes = _count_neighbours(profile, stacks, selection)
    end_frame, cycles = branches.source[entry], branches.cycles[entry].astype(np.int64)
    function = frames.function[frames.host[end_frame]]
    start, end = frames.address[start_frame], frames.address[end_frame]
    has_start = (start_frame >= 0) & (frames.function[frames.host[start_frame]] == function) & (start < end)
    start_frame[~has_start], start[~has_start] = -1, 0
    block, first = group(function, has_start, start, end)
    least, most = extremes_by(block, cycles, cycles, first)
    return Blocks(
        function=function[first],
        start_frame=start_frame[first],
        end_frame=end_frame[first],
        start=start[first],
        end=end[first],
        passes=sum_by(block, passes, len(first)),
        cycles=sum_by(block, passes * cycles, len(first)),
        min_cycles=least,
        max_cycles=most,
    )


def extremes_by(groups: Integers, lows: I64, highs: I64, first: Integers) -> tuple[I64, I64]:
    """The least of the lows and the greatest of the highs in each group, given a row of each group."""
    least, most = lows[first], highs[first]
    np.minimum.at(least, groups, lows)
    np.maximum.at(most, groups, highs)
    return least, most


def _count_neighbours(profile: Profile, stacks: BranchStacks, selection: Selection) -> tuple[I32, I32, I64]:
    """Distinct pairs of a timed entry and the frame that the entry before it led to, and their passes."""
    interner = Interner()
    passes = np.zeros(0, np.int64)
    for entries, arrivals in _neighbours(profile, stacks, selection):
        pairs = interner.intern(entries, arrivals.astype(np.uint64))
        if len(interner) > len(passes):
            passes = np.pad(passes, (0, len(interner)))
        np.add.at(passes, pairs, 1)
    entry, arrival = interner.pairs()
    timed = stacks.branches.cycles[entry] > 0
    return entry[timed], arrival[timed].astype(np.int32), passes[: len(entry)][timed]


def _neighbours(profile: Profile, stacks: BranchStacks, selection: Selection) -> Iterator[tuple[I32, I32]]:
    if not stacks.branches.cycles.any():
        return
    chosen = np.ones(len(profile.samples), np.bool) if selection.samples is None else selection.samples
    runs_straight = np.array([event.has_every_branch for event in profile.events])[profile.traces.event]
    for low in range(0, len(chosen), _SAMPLES_AT_ONCE):
        high = low + _SAMPLES_AT_ONCE
        bounds = stacks.starts[low : high + 1]
        entries = stacks.entries[bounds[0] : bounds[-1]]
        filled = np.flatnonzero(np.diff(bounds))
        newest, lengths = bounds[filled] - bounds[0], np.diff(bounds)[filled]
        arrivals = np.roll(stacks.branches.target[entries], -1)
        arrivals[newest + lengths - 1] = -1
        arrivals[np.repeat(~runs_straight[profile.samples.trace[low:high][filled]], lengths)] = -1
        counts = chosen[low:high][filled] & (stacks.branches.cycles[entries[newest]] > 0)
        kept = np.repeat(counts, lengths)
        yield entries[kept], arrivals[kept]
