"""Adds the functions that the compiler inlined to a profile's stacks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perftui.core.analysis.names import source_chains
from perftui.core.arrays import I32, spans
from perftui.core.binary import SourceFrame
from perftui.core.profile import Frames, FunctionKind, Functions, Profile, Stacks
from perftui.core.progress import Progress, no_progress

# A binary, a mode and a linkage name, with the function's number and its name as shown.
type _Inlined = dict[tuple[int, int, str], tuple[int, str]]


def with_inline_frames(profile: Profile, progress: Progress = no_progress) -> Profile:
    """The profile with a stack node for each inlined call. Frames and functions keep their numbers."""
    frames, functions = profile.frames, profile.functions
    if frames.inline_depth.any():
        return profile
    inlined: _Inlined = {}
    hosts: list[int] = []
    numbers: list[int] = []
    for frame, binary, mode, sources in _look_up(profile, progress):
        for source in reversed(sources[:-1]):  # the last is the real function
            key = binary, mode, source.linkage_name or source.function
            number, _ = inlined.setdefault(key, (len(functions) + len(inlined), source.function))
            hosts.append(frame)
            numbers.append(number)
    if not hosts:
        return profile
    order = np.argsort(hosts, kind="stable")
    new_frames = _add_frames(frames, np.array(hosts, np.int32)[order], np.array(numbers, np.int32)[order])
    stacks, innermost = _expand(profile.stacks, new_frames.host[len(frames) :], len(frames))
    return replace(
        profile,
        traces=replace(profile.traces, stack=innermost[profile.traces.stack]),
        stacks=stacks,
        frames=new_frames,
        functions=_add_functions(functions, inlined),
    )


def _look_up(profile: Profile, progress: Progress) -> Iterator[tuple[int, int, int, tuple[SourceFrame, ...]]]:
    """Each named frame of the stacks, with its binary, its mode and its source frames."""
    frames, functions = profile.frames, profile.functions
    on_stack = np.zeros(len(frames), np.bool)
    on_stack[profile.stacks.frame] = True
    wanted = np.flatnonzero(on_stack & (functions.kind[frames.function] == FunctionKind.NAMED))
    owners = frames.function[wanted]
    places = np.column_stack([wanted, functions.binary[owners], functions.mode[owners]]).tolist()
    for place, sources in source_chains(profile, wanted, progress):
        frame, binary, mode = places[place]
        yield frame, binary, mode, sources


def _add_frames(frames: Frames, hosts: I32, functions: I32) -> Frames:
    """Appends frames that are sorted by host, and outermost first."""
    depths = np.arange(len(hosts)) - hosts.searchsorted(hosts) + 1
    return Frames(
        address=np.append(frames.address, frames.address[hosts]),
        is_return=np.append(frames.is_return, frames.is_return[hosts]),
        function=np.append(frames.function, functions),
        host=np.append(frames.host, hosts),
        inline_depth=np.append(frames.inline_depth, depths.astype(np.int32)),
    )


def _add_functions(functions: Functions, inlined: _Inlined) -> Functions:
    binaries, modes, linkage_names = zip(*inlined, strict=True)
    zeros = np.zeros(len(inlined), np.uint64)
    return Functions(
        name=[*functions.name, *(name for _, name in inlined.values())],
        linkage_name=[*functions.linkage_name, *linkage_names],
        binary=np.append(functions.binary, np.array(binaries, np.int32)),
        mode=np.append(functions.mode, np.array(modes, np.uint8)),
        kind=np.append(functions.kind, np.full(len(inlined), FunctionKind.INLINED, np.uint8)),
        start=np.append(functions.start, zeros),
        size=np.append(functions.size, zeros),
    )


def _expand(stacks: Stacks, hosts: I32, real_frames: int) -> tuple[Stacks, I32]:
    """Turns each node into a chain: itself, then what is inlined there. Also returns each chain's end.

    The inlined frames follow the real ones, and have these hosts. Distinct nodes give distinct chains.
    """
    counts = np.bincount(hosts, minlength=real_frames)
    lengths = counts[stacks.frame] + 1
    starts = spans(lengths)
    heads, ends = starts[:-1], (starts[1:] - 1).astype(np.int32)
    previous = np.arange(-1, starts[-1] - 1, dtype=np.int32)
    first_inlined = real_frames + spans(counts)[stacks.frame]
    frame = np.repeat((first_inlined - heads).astype(np.int32), lengths) + previous
    frame[heads] = stacks.frame
    previous[heads] = np.where(stacks.parent >= 0, ends[stacks.parent], -1)
    return Stacks(previous, frame), ends
