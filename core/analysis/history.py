"""Branch history: the branches that led to each sample, as paths, and the notes on their tree nodes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perftui.core.analysis._history import Histories, lay_out
from perftui.core.analysis._paths import flatten
from perftui.core.analysis.paths import Paths, own_frames
from perftui.core.analysis.transforms import Restacked
from perftui.core.arrays import I32, I64, U8, Flags, group, spans, sum_by
from perftui.core.profile import Branches, BranchFlag, BranchStacks, Profile, StackSource
from perftui.core.progress import Phase, Progress

_BATCH = 8192  # samples between two reports of progress
_SHARDS = 2
_CONDITIONAL = 1
# By PERF_BR_*, which has four bits; then a conditional branch that goes backward.
_TYPE_NAMES = (
    *("", "COND_FWD", "UNCOND", "IND", "CALL", "IND_CALL", "RET", "SYSCALL", "SYSRET", "COND_CALL"),
    *("COND_RET", "ERET", "IRQ", "SERROR", "NO_TX", ""),
    "COND_BWD",
)


class Tally(NamedTuple):
    """Sums over the branch entries behind a tree node, those folded away included."""

    taken: int
    judged: int  # flagged as predicted or as mispredicted
    predicted: int
    aborted: int
    timed: int  # with a cycle count
    iterations: int  # of the loops that the branch closes
    runs: int  # how often its innermost loop was entered; once for each sample, unless loops nest
    cycles: int
    loop_cycles: int


def history_paths(
    profile: Profile, stacks: BranchStacks, restacked: Restacked, samples: Flags, progress: Progress
) -> Paths:
    """The paths of the chosen samples: `to` and `from` of each branch, newest first, then the call stack."""
    branches = stacks.branches
    edge_of, first = group(branches.source, branches.target, branches.type)
    sources, targets = branches.source[first], branches.target[first]
    longest = int(np.diff(stacks.starts).max(initial=0))
    shared = edge_of, _tallies(branches), _jumps_back(profile, sources, targets).view(np.uint8)
    # Samples of different traces share no history, so each core can take some of the traces.
    shard_of = profile.samples.trace % _SHARDS
    chosen = [np.flatnonzero(samples & (shard_of == shard)) for shard in range(_SHARDS)]
    shards = [Histories(*shared, len(mine), longest) for mine in chosen]
    done, total = [0] * _SHARDS, int(samples.sum())

    def fold(shard: int) -> tuple[I64, I64]:
        """The period and the count of each of the shard's histories."""
        mine, histories = chosen[shard], shards[shard]
        numbers = np.empty(len(mine), np.int32)
        for start in range(0, len(mine), _BATCH):
            done[shard] = start
            progress(Phase.RESORTING, sum(done), total)
            batch = mine[start : start + _BATCH]
            numbers[start : start + _BATCH] = histories.add(
                stacks.entries, stacks.starts[batch], stacks.starts[batch + 1], profile.samples.trace[batch]
            )
        return sum_by(numbers, profile.samples.period[mine], len(histories)), sum_by(
            numbers, 1, len(histories)
        )

    with ThreadPoolExecutor(_SHARDS) as pool:
        period, count = map(np.concatenate, zip(*pool.map(fold, range(_SHARDS)), strict=True))
    traces, lengths, edges = map(np.concatenate, zip(*map(Histories.columns, shards), strict=True))
    edge_starts = spans(lengths)
    stack_starts, stack_frames = _call_stacks(profile, restacked, traces, lengths == 0)
    starts = 2 * edge_starts + stack_starts
    types = _types(profile, branches, first)
    return Paths(
        starts,
        lay_out(edge_starts, edges, sources, targets, stack_starts, stack_frames),
        own_frames(profile, restacked, traces),
        traces,
        period,
        count,
        note=_Notes(shards, starts, edge_starts, types[edges]).note,
    )


def _jumps_back(profile: Profile, sources: I32, targets: I32) -> Flags:
    frames = profile.frames
    is_local: Flags = frames.function[sources] == frames.function[targets]
    return is_local & (frames.address[targets] <= frames.address[sources])


def _types(profile: Profile, branches: Branches, rows: I32) -> U8:
    """Positions in `_TYPE_NAMES`."""
    address, types = profile.frames.address, branches.type[rows]
    is_backward = address[branches.target[rows]] <= address[branches.source[rows]]
    return np.where(is_backward & (types == _CONDITIONAL), np.uint8(_TYPE_NAMES.index("COND_BWD")), types)


def _tallies(branches: Branches) -> I64:
    """The Tally of each branch on its own."""
    tallies = np.zeros((len(branches), len(Tally._fields)), np.int64)
    column = dict(zip(Tally._fields, tallies.T, strict=True))
    column["taken"][:] = column["runs"][:] = 1
    column["judged"][:] = branches.flags & (BranchFlag.PREDICTED | BranchFlag.MISPREDICTED).value > 0
    column["predicted"][:] = branches.flags & BranchFlag.PREDICTED.value > 0
    column["aborted"][:] = branches.flags & BranchFlag.ABORT.value > 0
    column["timed"][:] = branches.cycles > 0
    column["cycles"][:] = branches.cycles
    return tallies


def _call_stacks(
    profile: Profile, restacked: Restacked, traces: I32, has_no_branch: Flags
) -> tuple[I64, I32]:
    """The starts and the frames of the recorded call stacks. A sample with nothing else keeps its one frame."""
    has_stack = np.array([event.stack_source is not StackSource.NONE for event in profile.events], np.bool)
    wanted = has_no_branch | (has_stack[profile.traces.event[traces]] & profile.has_stacks)
    starts, frames = flatten(
        restacked.stacks.parent, restacked.stacks.frame, restacked.leaves[traces[wanted]]
    )
    lengths = np.zeros(len(traces), np.int64)
    lengths[wanted] = np.diff(starts)
    return spans(lengths), frames


@dataclass(frozen=True, slots=True)
class _Notes:
    shards: Sequence[Histories]
    starts: I64  # by path, into its frames
    edge_starts: I64  # by path, into the edges of the shards, end to end
    types: U8  # by position in those edges

    def note(self, paths: I64, positions: I64) -> str:
        places = positions - self.starts[paths]
        rows = self.edge_starts[paths] + (places >> 1)
        is_branch = rows < self.edge_starts[paths + 1]
        is_source = is_branch & (places & 1 == 1)
        targets, sources = rows[is_branch ^ is_source], rows[is_source]
        if not len(targets) and not len(sources):
            return "calltrace"
        words = []
        if len(targets):
            words += [_TYPE_NAMES[kind] for kind in np.flatnonzero(np.bincount(self.types[targets]))]
            words += _target_words(self._tally(targets))
        if len(sources):
            words += _source_words(self._tally(sources))
        return " ".join(filter(None, words))

    def _tally(self, rows: I64) -> Tally:
        sums, first = np.zeros(len(Tally._fields), np.int64), 0
        for histories in self.shards:
            first += histories.add_tallies(sums, rows, first)
        return Tally(*sums.tolist())


def _target_words(tally: Tally) -> list[str]:
    return [
        f"predicted:{100 * tally.predicted / tally.judged:.1f}%" if tally.predicted < tally.judged else "",
        f"abort:{100 * tally.aborted / tally.taken:.1f}%" if tally.aborted else "",
    ]


def _source_words(tally: Tally) -> list[str]:
    return [
        f"cycles:{tally.cycles // tally.timed}" if tally.timed else "",
        f"iter:{tally.taken // tally.runs}" if tally.iterations else "",
        f"avg_cycles:{tally.loop_cycles // tally.iterations}" if tally.loop_cycles else "",
    ]
