"""Weighted call paths: what tables sum and trees walk, whether they come from stacks or from branches."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from perftui.core._intern import Interner
from perftui.core.analysis._paths import flatten, preorder
from perftui.core.analysis.transforms import Restacked, nearest
from perftui.core.arrays import I32, I64, Flags, group, sum_by
from perftui.core.profile import BranchStacks, Profile


@dataclass(frozen=True, slots=True)
class Paths:
    """Path p is `frames[starts[p]:starts[p + 1]]`, innermost first, and is never empty."""

    starts: I64
    frames: I32
    own: I32  # the frame that gets the path's weight as Self
    trace: I32  # a trace that has the path's event, and whatever else the sort keys ask of a trace
    period: I64
    count: I64
    branch: I32 | None = None  # in a table of branches: the row of Branches
    # In branch history: what to say about a tree node, given its paths and their positions in `frames`.
    note: Callable[[I64, I64], str] | None = None

    def __len__(self) -> int:
        return len(self.own)


def own_frames(profile: Profile, restacked: Restacked, traces: I32) -> I32:
    """The innermost frame of each trace that is not inlined: as in perf, Self goes to real functions."""
    stacks, leaves = restacked.stacks, restacked.leaves[traces]
    inlined = profile.frames.inline_depth[stacks.frame] > 0
    if inlined.any():
        real = nearest(stacks, ~inlined)[leaves]
        leaves = np.where(real >= 0, real, leaves)
    return stacks.frame[leaves]


def stack_paths(
    profile: Profile,
    restacked: Restacked,
    traces: I32,
    weights: tuple[I64, I64],
    contexts: I32,
    alike: I32 | None,
) -> Paths:
    """The distinct paths of some traces.

    Traces share a path if they have the same event and context, and their frames are alike:
    `alike` maps each frame to the one that stands for it, unless all differ.
    `weights` and `contexts` are by trace.
    """
    parents, frames, leaves = restacked.stacks.parent, restacked.stacks.frame, restacked.leaves[traces]
    if alike is not None:
        interner = Interner()
        leaves = interner.intern_tree(parents, alike[frames])[leaves]
        parents, items = interner.pairs()
        frames = items.astype(np.int32)
    kinds = contexts[traces].astype(np.int64) << 32 | profile.traces.event[traces]
    paths, first = group(leaves, kinds)
    # Trees open much faster when similar paths are neighbours.
    order = np.lexsort((preorder(parents)[leaves[first]], kinds[first]))
    first = first[order]
    period, count = (sum_by(paths, weight[traces], len(first))[order] for weight in weights)
    own = own_frames(profile, restacked, traces[first])
    own = own if alike is None else alike[own]
    return Paths(*flatten(parents, frames, leaves[first]), own, traces[first], period, count)


def branch_paths(profile: Profile, stacks: BranchStacks, samples: Flags, contexts: I32) -> Paths:
    """A path for each distinct branch that some samples took in each context. Its one frame is the target."""
    kinds, first_trace = group(contexts, profile.traces.event)
    interner = Interner()
    count = np.zeros(0, np.int64)
    # In batches, so that the temporary arrays stay small beside millions of entries.
    for start in range(0, len(samples), batch := 16384):
        starts = stacks.starts[start : start + batch + 1]
        kind = np.where(
            samples[start : start + batch], kinds[profile.samples.trace[start : start + batch]], -1
        )
        entries = stacks.entries[starts[0] : starts[-1]].astype(np.uint64)
        numbers = interner.intern(np.repeat(kind.astype(np.int32), np.diff(starts)), entries)
        count = np.pad(count, (0, len(interner) - len(count))) + sum_by(numbers, 1, len(interner))
    kind, entries = interner.pairs()
    wanted = kind >= 0
    branch, count = entries[wanted].astype(np.int32), count[wanted]
    target = stacks.branches.target[branch]
    return Paths(np.arange(len(target) + 1), target, target, first_trace[kind[wanted]], count, count, branch)
