"""Finding functions and frames by name, and naming frames."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from perftui.core.analysis.query import Query
from perftui.core.arrays import I32, Array, Flags, Integers
from perftui.core.binary import SourceFrame
from perftui.core.profile import FunctionKind, Mode, Profile, once_per_profile
from perftui.core.progress import Phase, Progress, no_progress

INLINED_SUFFIX = " (inlined)"
_FRAMES_A_REPORT = 4096


def matcher(pattern: str) -> Callable[[str], object]:
    """Searches for a regular expression, or for the plain text if it is not a valid one.

    A name that holds the pattern as plain text always matches, as in `operator[]` or `f(int)`.
    """
    try:
        search = re.compile(pattern).search
    except re.error, OverflowError, RecursionError:
        return lambda name: pattern in name
    return lambda name: pattern in name or search(name)


def functions_where(profile: Profile, test: Callable[[str], object]) -> Flags:
    return np.array([bool(test(name)) for name in profile.functions.name], np.bool)


def functions_in(profile: Profile, dsos: Collection[str]) -> Flags:
    listed = np.array(
        [binary.name in dsos or binary.ref.path in dsos for binary in profile.binaries], np.bool
    )
    return listed[profile.functions.binary]


def shown_functions(profile: Profile, query: Query) -> Flags:
    """Whether each function passes the query's filters on shared objects and symbols."""
    functions = profile.functions
    shown = np.ones(len(functions), np.bool)
    if query.dsos:
        shown &= functions_in(profile, query.dsos)
    if query.symbols:
        shown &= functions_where(profile, query.symbols.__contains__)
    if query.pattern:
        shown &= functions_where(profile, matcher(query.pattern))
    if query.kernel_only:
        shown &= functions.mode == Mode.KERNEL
    if query.hide_unresolved:
        shown &= functions.kind != FunctionKind.UNRESOLVED
    return shown


def function_names(profile: Profile, functions: Integers) -> list[str]:
    return list(_shown_names(profile)[functions])


@once_per_profile
def _shown_names(profile: Profile) -> Array[np.object_]:
    names = np.array(profile.functions.name, object)
    names[profile.functions.kind == FunctionKind.INLINED] += INLINED_SUFFIX
    return names


def function_offsets(profile: Profile, frames: Integers) -> list[int]:
    """How far into its real function each frame is."""
    hosts = profile.frames.host[frames]
    offsets = profile.frames.address[hosts] - profile.functions.start[profile.frames.function[hosts]]
    return offsets.tolist()  # type: ignore[no-any-return]


def source_places(
    profile: Profile, frames: Integers, progress: Progress = no_progress
) -> list[SourceFrame | None]:
    """The source line that each frame was at, if its binary knows. Each is looked up once.

    A frame that others were inlined into is at the line of that call. Otherwise it is at the innermost
    line, which can be in the file of an inlined function.
    """
    table, known = profile.frames, _known_places(profile)
    wanted = frames.tolist()
    if missing := sorted(set(wanted).difference(known)):
        rows = np.array(missing)
        is_expanded = np.zeros(len(table), np.bool)
        is_expanded[table.host[table.inline_depth > 0]] = True
        levels = np.where(is_expanded[table.host[rows]], -1 - table.inline_depth[rows], 0).tolist()
        for place, chain in source_chains(profile, rows, progress):
            known[missing[place]] = chain[levels[place]] if chain and chain[levels[place]].line else None
    return [known[frame] for frame in wanted]


def source_chains(
    profile: Profile, frames: Integers, progress: Progress
) -> Iterator[tuple[int, tuple[SourceFrame, ...]]]:
    """Each place in `frames`, in no particular order, with the functions whose source its frame was in."""
    binaries = profile.functions.binary[profile.frames.function[frames]]
    addresses = profile.frames.lookup_address[frames]
    order = np.lexsort((binaries, np.bincount(binaries)[binaries]))
    if len(frames) > _FRAMES_A_REPORT:
        # The busiest binary, which goes last, tends to have the largest line table.
        profile.binaries[binaries[order[-1]]].prefetch(lines=True)
    ends = {
        *(np.flatnonzero(np.diff(binaries[order])) + 1).tolist(),
        *range(0, len(frames), _FRAMES_A_REPORT),
        len(frames),
    }
    for start, end in pairwise(sorted(ends)):
        progress(Phase.RESORTING, start, len(frames))
        places = order[start:end]
        yield from zip(
            places.tolist(),
            profile.binaries[binaries[places[0]]].source_frames(addresses[places]),
            strict=True,
        )


@once_per_profile
def _known_places(profile: Profile) -> dict[int, SourceFrame | None]:
    return {}


@lru_cache(maxsize=1 << 12)  # neighbouring addresses share a line
def source_line(place: SourceFrame) -> str:
    return f"{os.path.basename(place.file)}:{place.line}"


def number_texts(texts: Sequence[str]) -> I32:
    """The same number for the same text."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)


def rank_texts(texts: Sequence[str]) -> I32:
    """Each text's place in alphabetical order, the same for the same text."""
    ranks = {text: rank for rank, text in enumerate(sorted(set(texts)))}
    return np.fromiter(map(ranks.__getitem__, texts), np.int32, len(texts))
