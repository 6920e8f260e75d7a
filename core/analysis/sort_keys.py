"""The keys of --sort: what makes two rows the same, and what each row is called."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from perftui.core.analysis import names
from perftui.core.analysis.query import Query
from perftui.core.analysis.transforms import nearest
from perftui.core.arrays import I32, Array, Integers, group
from perftui.core.errors import PerftuiError
from perftui.core.profile import Branches, BranchFlag, FunctionKind, Profile, once_per_profile

NO_PARENT = "[other]"
_MODE_PREFIXES = ("[.] ", "[k] ", "[H] ")


class Domain(Enum):
    """The table whose rows a key looks at."""

    TRACE = auto()
    FRAME = auto()
    BRANCH = auto()


type _Lookup[T] = Callable[[Profile, Query, I32], T]


@dataclass(frozen=True, slots=True)
class SortKey:
    title: str
    domain: Domain
    identify: _Lookup[Integers]  # equal for rows that belong together, within one call
    label: _Lookup[list[str]]
    is_numeric: bool = False  # its rows are in the order of `identify`, and not of their labels
    needs_address: bool = False  # whether it tells the frames of one function apart
    needs_lines: bool = False
    rank: _Lookup[Integers] | None = None  # another order, or a quicker way to the usual one
    frames: Callable[[Profile, I32], I32] | None = None  # for a key that names code: the frames that it names


def parse_sort_key(word: str) -> str:
    """The full name of a key. As in perf, the first key that starts with the word is meant."""
    word = word.strip().lower()
    for name in (word, *KEYS):
        if word and name in KEYS and name.startswith(word):
            return name
    raise PerftuiError(f"the sort key {word!r} is not supported; the keys are {', '.join(KEYS)}")


def parent_functions(profile: Profile, query: Query, traces: I32) -> I32:
    """The innermost function of each trace that matches the query's parent pattern, or -1."""
    function = profile.frames.function[profile.stacks.frame]
    matches = names.functions_where(profile, names.matcher(query.parent))
    nodes = nearest(profile.stacks, matches[function])[profile.traces.stack[traces]]
    return np.where(nodes >= 0, function[nodes], np.int32(-1))


def _source_key(title: str, label: _Lookup[list[str]]) -> SortKey:
    def identify(profile: Profile, query: Query, rows: I32) -> I32:
        back, first = group(rows)
        return names.number_texts(label(profile, query, rows[first]))[back]

    return SortKey(title, Domain.FRAME, identify, label, needs_address=True, needs_lines=True)


def _thread_key(title: str, ids: Callable[[Profile], I32]) -> SortKey:
    def identify(profile: Profile, query: Query, traces: I32) -> I32:
        return ids(profile)[profile.traces.thread[traces]]

    def label(profile: Profile, query: Query, traces: I32) -> list[str]:
        threads = profile.threads
        # The last name of the thread with that very number, or else of one that belongs to it.
        comms = dict(zip(ids(profile).tolist(), threads.comm, strict=True))
        comms |= zip(threads.tid.tolist(), threads.comm, strict=True)
        return [f"{number:7}:{comms[number]}" for number in identify(profile, query, traces).tolist()]

    return SortKey(title, Domain.TRACE, identify, label, is_numeric=True)


def _pick(texts: Sequence[str], rows: Integers) -> list[str]:
    return list(np.array(texts, object)[rows])


def _binary_names(profile: Profile) -> list[str]:
    return [binary.name for binary in profile.binaries]


def _binaries(profile: Profile, frames: I32) -> I32:
    return profile.functions.binary[profile.frames.function[frames]]


def _symbols(profile: Profile, query: Query, frames: I32) -> list[str]:
    return list(_function_labels(profile)[profile.frames.function[frames]])


@once_per_profile
def _function_labels(profile: Profile) -> Array[np.object_]:
    shown = names.function_names(profile, np.arange(len(profile.functions)))
    prefixes = _pick(_MODE_PREFIXES, profile.functions.mode)
    return np.array(list(map(str.__add__, prefixes, shown, strict=True)), object)


@once_per_profile
def _function_ranks(profile: Profile) -> I32:
    """Names in alphabetical order, then bare addresses."""
    functions = profile.functions
    named, bare = (
        np.flatnonzero((functions.kind == FunctionKind.UNRESOLVED) == flag) for flag in (False, True)
    )
    ranks = np.empty(len(functions), np.int32)
    ranks[named] = names.rank_texts(names.function_names(profile, named))
    ranks[bare[np.argsort(functions.start[bare], kind="stable")]] = np.arange(len(named), len(ranks))
    return ranks


def _is_named(profile: Profile, frames: I32) -> list[bool]:
    kinds = profile.functions.kind[profile.frames.function[frames]]
    return [kind != FunctionKind.UNRESOLVED for kind in kinds.tolist()]


def _symbol_offsets(profile: Profile, query: Query, frames: I32) -> list[str]:
    hosts = profile.frames.host[frames]
    rows = _symbols(profile, query, hosts), names.function_offsets(profile, hosts), _is_named(profile, hosts)
    return [f"{symbol}+{offset:#x}" if named else symbol for symbol, offset, named in zip(*rows, strict=True)]


def _places(profile: Profile, query: Query, frames: I32) -> Integers:
    hosts = profile.frames.host[frames]
    offsets = np.array(names.function_offsets(profile, hosts), np.uint64)
    return profile.frames.function[hosts].astype(np.uint64) << 32 ^ offsets


def _source_lines(profile: Profile, query: Query, frames: I32) -> list[str]:
    hosts = profile.frames.host[frames]
    rows = (
        names.source_places(profile, frames),
        names.function_names(profile, profile.frames.function[hosts]),
        names.function_offsets(profile, hosts),
        _is_named(profile, hosts),
    )
    return [
        names.source_line(place) if place else f"{name}+{offset}" if named else name
        for place, name, offset, named in zip(*rows, strict=True)
    ]


def _source_files(profile: Profile, query: Query, frames: I32) -> list[str]:
    return [os.path.basename(place.file) if place else "" for place in names.source_places(profile, frames)]


def _parents(profile: Profile, query: Query, traces: I32) -> list[str]:
    parents = parent_functions(profile, query, traces).tolist()
    return [profile.functions.name[parent] if parent >= 0 else NO_PARENT for parent in parents]


def _branches(profile: Profile) -> Branches:
    return profile.require_branches().branches


def _at_branch_end(title: str, key: SortKey, end: Callable[[Branches], I32]) -> SortKey:
    def frames(profile: Profile, branches: I32) -> I32:
        return end(_branches(profile))[branches]

    return SortKey(
        title,
        Domain.BRANCH,
        lambda profile, query, branches: key.identify(profile, query, frames(profile, branches)),
        lambda profile, query, branches: key.label(profile, query, frames(profile, branches)),
        frames=frames,
    )


def _flag_key(title: str, mask: BranchFlag, labels: Sequence[str]) -> SortKey:
    def identify(profile: Profile, query: Query, branches: I32) -> Integers:
        return (_branches(profile).flags[branches] & mask.value) // (mask.value & -mask.value)

    return SortKey(title, Domain.BRANCH, identify, lambda *asked: _pick(labels, identify(*asked)))


def _code_key(title: str, identify: _Lookup[Integers], label: _Lookup[list[str]]) -> SortKey:
    return SortKey(title, Domain.FRAME, identify, label, frames=lambda _, frames: frames)


_DSO = _code_key(
    "Shared Object",
    lambda profile, _, frames: names.number_texts(_binary_names(profile))[_binaries(profile, frames)],
    lambda profile, _, frames: _pick(_binary_names(profile), _binaries(profile, frames)),
)
_SYMBOL = replace(
    _code_key("Symbol", lambda profile, _, frames: profile.frames.function[frames], _symbols),
    rank=lambda profile, _, frames: _function_ranks(profile)[profile.frames.function[frames]],
)
_SRCLINE = _source_key("Source:Line", _source_lines)

KEYS: frozendict[str, SortKey] = frozendict(
    pid=_thread_key("    Pid:Command", lambda profile: profile.threads.tid),
    comm=SortKey(
        "Command",
        Domain.TRACE,
        lambda profile, _, traces: names.number_texts(profile.threads.comm)[profile.traces.thread[traces]],
        lambda profile, _, traces: _pick(profile.threads.comm, profile.traces.thread[traces]),
    ),
    dso=_DSO,
    symbol=_SYMBOL,
    parent=SortKey("Parent symbol", Domain.TRACE, parent_functions, _parents),
    cpu=SortKey(
        "CPU",
        Domain.TRACE,
        lambda profile, _, traces: profile.traces.cpu[traces],
        lambda profile, _, traces: [
            f"{cpu:03}" if cpu >= 0 else "-001" for cpu in profile.traces.cpu[traces]
        ],
        is_numeric=True,
    ),
    srcline=_SRCLINE,
    srcfile=_source_key("Source File", _source_files),
    symoff=replace(_code_key("Symbol Offset", _places, _symbol_offsets), needs_address=True),
    tid=_thread_key("    Tid:Command", lambda profile: profile.threads.tid),
    tgid=_thread_key("   Tgid:Command", lambda profile: profile.threads.pid),
    dso_from=_at_branch_end("Source Shared Object", _DSO, lambda branches: branches.source),
    dso_to=_at_branch_end("Target Shared Object", _DSO, lambda branches: branches.target),
    symbol_from=_at_branch_end("Source Symbol", _SYMBOL, lambda branches: branches.source),
    symbol_to=_at_branch_end("Target Symbol", _SYMBOL, lambda branches: branches.target),
    mispredict=_flag_key(
        "Branch Mispredicted", BranchFlag.MISPREDICTED | BranchFlag.PREDICTED, ("N/A", "Y", "N", "Y")
    ),
    in_tx=_flag_key("Branch in transaction", BranchFlag.IN_TRANSACTION, (".", "T")),
    abort=_flag_key("Transaction abort", BranchFlag.ABORT, (".", "A")),
    cycles=SortKey(
        "Basic Block Cycles",
        Domain.BRANCH,
        lambda profile, _, branches: _branches(profile).cycles[branches],
        lambda profile, _, branches: [str(cycles or "-") for cycles in _branches(profile).cycles[branches]],
        is_numeric=True,
    ),
    srcline_from=_at_branch_end("From Source:Line", _SRCLINE, lambda branches: branches.source),
    srcline_to=_at_branch_end("To Source:Line", _SRCLINE, lambda branches: branches.target),
)
