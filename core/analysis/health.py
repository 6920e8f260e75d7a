"""How far a profile can be trusted: the samples that lack a name, a caller or part of their stack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perftui.core.analysis._paths import inherit
from perftui.core.analysis.selection import trace_weights
from perftui.core.arrays import I32, I64, Flags, rows_of_each, sum_by
from perftui.core.binary import BinaryKind, Problem
from perftui.core.profile import Flaw, FunctionKind, Mode, Profile, StackSource
lazy from perftui.core.unwind.frame_pointers import lack_frame_pointer


@dataclass(frozen=True, slots=True)
class BinaryHealth:
    """The figures count samples."""

    name: str
    kind: BinaryKind
    unresolved: int  # sampled here, at an address without a name
    no_unwind_rule: int  # their stacks stop here
    callerless: int
    problem: Problem | None


@dataclass(frozen=True, slots=True)
class Health:
    """The figures count samples, whatever their periods. One sample may count in several."""

    samples: int  # without the lost ones
    unresolved: int
    lost: int
    cut_short: int
    cut_by: frozendict[Flaw, int]
    callerless: int  # the sampled function kept no frame pointer, so the walk skipped its caller
    stack_sources: frozenset[StackSource]
    skips_stacks: bool  # they were recorded but not loaded, so their flaws are not known
    binaries: Sequence[BinaryHealth]  # those with something to report, worst first
    throttles: int
    notices: Sequence[str]


def assess(profile: Profile, events: Sequence[int]) -> Health:
    """For all samples of these events, before any filter."""
    traces, recording = profile.traces, profile.recording
    counts = trace_weights(profile)[1] * np.isin(np.arange(len(profile.events)), events)[traces.event]
    samples = int(counts.sum())
    unresolved = _unresolved(profile, counts)
    callerless = _callerless(profile, counts)
    by_flaws = sum_by(traces.flaws, counts, 256)
    sources = frozenset(profile.events[event].stack_source for event in events)
    return Health(
        samples=samples,
        unresolved=int(unresolved.sum()),
        lost=_lost(profile, events, samples),
        cut_short=samples - int(by_flaws[0]),
        cut_by=frozendict((flaw, int(by_flaws[np.arange(256) & flaw != 0].sum())) for flaw in Flaw),
        callerless=int(callerless.sum()),
        stack_sources=sources,
        skips_stacks=not profile.has_stacks and bool(sources - {StackSource.NONE}),
        binaries=_binaries(profile, np.stack([unresolved, _unwinding_stops(profile, counts), callerless], 1)),
        throttles=recording.throttles,
        notices=recording.notices,
    )


def _lost(profile: Profile, events: Sequence[int], samples: int) -> int:
    """Losses that name no event are shared out as the samples are."""
    unattributed = max(
        0, profile.recording.lost_samples - sum(event.lost_samples for event in profile.events)
    )
    share = -(-unattributed * samples // len(profile.samples)) if len(profile.samples) else unattributed
    return share + sum(profile.events[event].lost_samples for event in events)


def _unresolved(profile: Profile, counts: I64) -> I64:
    """Samples by binary, like the next two."""
    frames = profile.stacks.frame[profile.traces.stack]
    is_unresolved = profile.functions.kind[profile.frames.function] == FunctionKind.UNRESOLVED
    return _by_binary(profile, frames, counts * is_unresolved[frames])


def _unwinding_stops(profile: Profile, counts: I64) -> I64:
    stacks = profile.stacks
    stopped = np.flatnonzero(profile.traces.flaws & Flaw.NO_UNWIND_RULE)
    if not len(stopped):
        return np.zeros(len(profile.binaries), np.int64)
    outermost = inherit(stacks.parent, np.where(stacks.parent < 0, stacks.frame, -1))
    return _by_binary(profile, outermost[profile.traces.stack[stopped]], counts[stopped])


def _callerless(profile: Profile, counts: I64) -> I64:
    traces, stacks, frames = profile.traces, profile.stacks, profile.frames
    walks = np.array([event.stack_source is StackSource.FRAME_POINTERS for event in profile.events], np.bool)
    if not (profile.has_stacks and walks.any()):
        return np.zeros(len(profile.binaries), np.int64)
    is_user = profile.functions.mode[frames.function] == Mode.USER
    user_frames = np.where(is_user, frames.host, -1)
    innermost = inherit(stacks.parent, user_frames[stacks.frame])[traces.stack]
    per_frame = sum_by(innermost + 1, counts * walks[traces.event], len(frames) + 1)[1:]
    sampled = np.flatnonzero(per_frame).astype(np.int32)
    return _by_binary(profile, sampled, per_frame[sampled] * _lack_frame_pointer(profile, sampled))


def _lack_frame_pointer(profile: Profile, frames: I32) -> Flags:
    lacks = np.zeros(len(frames), np.bool)
    addresses = profile.frames.lookup_address[frames]
    binaries = profile.functions.binary[profile.frames.function[frames]]
    by_address = np.argsort(addresses)
    for binary, places in zip(
        profile.binaries, rows_of_each(binaries[by_address], len(profile.binaries)), strict=True
    ):
        if len(rows := by_address[places]):
            lacks[rows] = lack_frame_pointer(binary, profile.recording.host.arch, addresses[rows])
    return lacks


def _by_binary(profile: Profile, frames: I32, counts: I64) -> I64:
    per_frame = sum_by(frames, counts, len(profile.frames))
    return sum_by(profile.functions.binary[profile.frames.function], per_frame, len(profile.binaries))


def _binaries(profile: Profile, figures: I64) -> list[BinaryHealth]:
    """Takes a row of figures for each binary. One whose unnamed frames are all callers is listed too."""
    lacks_names = np.zeros(len(profile.binaries), np.bool)
    lacks_names[profile.functions.binary[profile.functions.kind == FunctionKind.UNRESOLVED]] = True
    found = []
    for number in np.flatnonzero(figures.any(1) | lacks_names).tolist():
        binary = profile.binaries[number]
        unresolved, stops, callerless = figures[number].tolist()
        problem = binary.problem if lacks_names[number] or stops else None
        if problem or unresolved or stops or callerless:
            found.append(BinaryHealth(binary.name, binary.ref.kind, unresolved, stops, callerless, problem))
    return sorted(found, key=lambda b: (-(b.unresolved + b.no_unwind_rule + b.callerless), b.name))
