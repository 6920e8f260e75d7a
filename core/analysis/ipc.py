"""Instructions per cycle, from the cycles that branch stacks record for basic blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perftui.core.analysis.blocks import Blocks, basic_blocks, extremes_by
from perftui.core.analysis.selection import Selection
from perftui.core.arrays import F64, I64, U64, Flags, Integers, group, sum_by
from perftui.core.disasm import ARCHITECTURES, Flow, Instruction, disassemble
from perftui.core.profile import FunctionKind, Profile
from perftui.core.progress import Phase, Progress, no_progress


@dataclass(frozen=True, slots=True)
class Timing:
    """How fast one function ran. The columns have a row for each of its instructions."""

    ipc: F64  # NaN where no block covers the instruction
    cycles: I64  # the mean over all passes of the blocks that end here; 0 where none does
    min_cycles: I64
    max_cycles: I64
    average_ipc: float  # NaN if no block has a known start
    coverage: float  # the share of instructions that have an IPC


def function_ipc(
    profile: Profile, selection: Selection, functions: Integers, progress: Progress = no_progress
) -> tuple[F64, F64]:
    """The average IPC and the coverage (0 to 1) of each function. NaN without timed blocks or code."""
    ipc, coverage = np.full((2, len(profile.functions)), np.nan)
    if profile.branch_stacks is not None:
        blocks = basic_blocks(profile, selection)
        is_named = profile.functions.kind[blocks.function] == FunctionKind.NAMED
        rows = np.flatnonzero(blocks.has_start & is_named & np.isin(blocks.function, functions))
        rows = rows[np.argsort(blocks.function[rows], kind="stable")]
        timed, firsts = np.unique(blocks.function[rows], return_index=True)
        for done, (function, own) in enumerate(zip(timed, np.split(rows, firsts)[1:], strict=True)):
            progress(Phase.RESORTING, done, len(timed))
            timing = time_instructions(blocks.take(own), _instructions(profile, int(function)))
            if timing.coverage:
                ipc[function], coverage[function] = timing.average_ipc, timing.coverage
        progress(Phase.RESORTING, len(timed), len(timed))
    return ipc[functions], coverage[functions]


def _instructions(profile: Profile, function: int) -> list[Instruction]:
    table = profile.functions
    start = int(table.start[function])
    code = profile.binaries[table.binary[function]].code(start, int(table.size[function]))
    return disassemble(code, start) if code and code.arch in ARCHITECTURES else []


def time_instructions(blocks: Blocks, instructions: Sequence[Instruction]) -> Timing:
    """Spreads one function's blocks over its instructions. Addresses that start none are ignored."""
    is_code = np.array([instruction.flow is not Flow.DATA for instruction in instructions], bool)
    addresses = np.array([instruction.address for instruction in instructions], np.uint64)
    blocks = blocks.take(np.isin(blocks.end, addresses[is_code]))
    ipc = np.full(len(addresses), np.nan)
    ipc[is_code], average = _spread_ipc(_possible(blocks, instructions, addresses), addresses[is_code])
    covered = int(np.count_nonzero(~np.isnan(ipc)))
    mean, least, most = _cycles_by_end(blocks, addresses)
    return Timing(ipc, mean, least, most, average, covered / int(is_code.sum()) if covered else 0)


def _possible(blocks: Blocks, instructions: Sequence[Instruction], addresses: U64) -> Blocks:
    """Processors now and then drop entries, and the block across the gap would have an absurd IPC.

    It shows as a block that runs through a branch which is always taken. The branch must end some other
    block, because a kernel overwrites calls and jumps that its file still holds.
    """
    ends = np.unique(addresses.searchsorted(blocks.end))
    barriers = addresses[[end for end in ends.tolist() if instructions[end].always_branches]]
    return blocks.take(barriers.searchsorted(blocks.start) == barriers.searchsorted(blocks.end))


def _cycles_by_end(blocks: Blocks, addresses: U64) -> tuple[I64, I64, I64]:
    ending, first = group(blocks.end)
    rows = addresses.searchsorted(blocks.end[first])
    mean, least, most = np.zeros((3, len(addresses)), np.int64)
    mean[rows] = sum_by(ending, blocks.cycles, len(first)) // sum_by(ending, blocks.passes, len(first))
    least[rows], most[rows] = extremes_by(ending, blocks.min_cycles, blocks.max_cycles, first)
    return mean, least, most


def _spread_ipc(blocks: Blocks, addresses: U64) -> tuple[F64, float]:
    """Visits blocks by descending end. Each gives its IPC to those of its instructions that have none yet.

    Of the blocks that share an end, the longest comes first and leaves nothing to the others.
    """
    blocks = blocks.take(blocks.has_start & np.isin(blocks.start, addresses))
    blocks = blocks.take(np.lexsort((blocks.start, ~blocks.end)))
    first, last = addresses.searchsorted(blocks.start), addresses.searchsorted(blocks.end)
    # Earlier blocks end no sooner than this one, so they have covered all of it from their lowest start on.
    covered_from = np.minimum.accumulate(np.append(len(addresses), first))[:-1]
    counts: Flags = first < covered_from
    executed = (last - first + 1) * blocks.passes
    ipc = np.full(len(addresses), np.nan)
    for block in np.flatnonzero(counts):
        ipc[first[block] : min(last[block] + 1, covered_from[block])] = executed[block] / blocks.cycles[block]
    return ipc, executed[counts].sum() / blocks.cycles[counts].sum() if counts.any() else np.nan
