"""Rewrites call stacks: focus, hide, merge, collapse recursion and ignore callees."""

from typing import NamedTuple

import numpy as np

from perftui.core._intern import Interner
from perftui.core.analysis._paths import fold_cycles, inherit
from perftui.core.analysis.names import INLINED_SUFFIX, functions_in, functions_where, matcher
from perftui.core.analysis.query import Query, Transform, TransformKind
from perftui.core.arrays import I32, Flags, group
from perftui.core.profile import Profile, Stacks, once_per_profile


class Restacked(NamedTuple):
    stacks: Stacks
    leaves: I32  # by trace: its innermost node, or -1 if the trace is dropped


def restack(profile: Profile, query: Query, *, keeps_addresses: bool = True) -> Restacked:
    """The stacks after the query's transforms, in order.

    Without addresses, one frame stands for each function, and the table is several times smaller.
    """
    current = Restacked(profile.stacks, profile.traces.stack) if keeps_addresses else _by_function(profile)
    for transform in query.transforms:
        if len(current.stacks):
            stacks, moves = _apply(profile, current.stacks, transform)
            current = Restacked(stacks, np.where(current.leaves >= 0, moves[current.leaves], np.int32(-1)))
    return current


def nearest(stacks: Stacks, marked: Flags) -> I32:
    """For each node, the nearest marked one among itself and its callers, or -1."""
    return inherit(stacks.parent, np.where(marked, np.arange(len(stacks)), -1).astype(np.int32))


@once_per_profile
def _by_function(profile: Profile) -> Restacked:
    frames = profile.frames
    # An inlined function keeps a frame for each function that it is in, so that annotate finds the right one.
    functions, first = group(frames.function, frames.function[frames.host])
    interner = Interner()
    moves = interner.intern_tree(profile.stacks.parent, first[functions][profile.stacks.frame])
    return Restacked(_stacks(interner), moves[profile.traces.stack])


def _apply(profile: Profile, stacks: Stacks, transform: Transform) -> tuple[Stacks, I32]:
    """New stacks, and where the samples of each old node go."""
    function = profile.frames.function[stacks.frame]
    if transform.kind is TransformKind.COLLAPSE_RECURSION:
        return Stacks(fold_cycles(stacks.parent, function), stacks.frame), np.arange(
            len(stacks), dtype=np.int32
        )
    marked = _targets(profile, transform)[function]
    match transform.kind:
        case TransformKind.FOCUS:
            interner = Interner()
            inside = nearest(stacks, marked) >= 0
            moves = interner.intern_tree(stacks.parent, np.where(inside, stacks.frame, np.int32(-1)))
            return _stacks(interner), moves
        case TransformKind.HIDE:
            return stacks, np.where(nearest(stacks, marked) >= 0, -1, np.arange(len(stacks))).astype(np.int32)
        case TransformKind.IGNORE_CALLEES:
            under_a_mark = (stacks.parent >= 0) & (nearest(stacks, marked)[stacks.parent] >= 0)
            return stacks, nearest(stacks, ~under_a_mark)
        case TransformKind.MERGE | TransformKind.MERGE_DSO:
            interner = Interner()
            moves = interner.intern_tree(stacks.parent, np.where(marked, np.int32(-1), stacks.frame))
            # With no caller to take its time, a frame stays.
            orphans = moves < 0
            moves[orphans] = interner.intern(moves[orphans], stacks.frame[orphans].astype(np.uint64))
            return _stacks(interner), moves


def _targets(profile: Profile, transform: Transform) -> Flags:
    match transform.kind:
        case TransformKind.MERGE_DSO:
            return functions_in(profile, {transform.target})
        case TransformKind.IGNORE_CALLEES:
            return functions_where(profile, matcher(transform.target))
        case _:
            return functions_where(profile, {transform.target.removesuffix(INLINED_SUFFIX)}.__contains__)


def _stacks(interner: Interner) -> Stacks:
    parents, frames = interner.pairs()
    return Stacks(parents, frames.astype(np.int32))
