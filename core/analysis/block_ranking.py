"""--total-cycles: basic blocks, by the cycles spent in them."""

from dataclasses import dataclass

import numpy as np

from perftui.core.analysis.blocks import Blocks, basic_blocks
from perftui.core.analysis.names import shown_functions
from perftui.core.analysis.query import Query
from perftui.core.analysis.selection import Selection
from perftui.core.arrays import I64
from perftui.core.errors import PerftuiError
from perftui.core.profile import Profile


@dataclass(frozen=True, slots=True)
class BlockRanking:
    blocks: Blocks  # those to show, costliest first
    averages: I64  # the cycles of one pass through each
    total_cycles: int  # what 100% is
    total_averages: int


def rank_blocks(profile: Profile, query: Query, selection: Selection) -> BlockRanking:
    """The profile must have branches."""
    assert profile.branch_stacks is not None
    if not profile.branch_stacks.branches.cycles.any():
        raise PerftuiError(f"{profile.recording.path} has no cycle counts: its CPU does not time branches")
    blocks = basic_blocks(profile, selection)
    averages = blocks.cycles // blocks.passes
    shown = shown_functions(profile, query)[blocks.function]
    counted = shown if query.relative else np.ones(len(blocks), np.bool)
    total_cycles = int(blocks.cycles.sum(where=counted))
    rows = np.flatnonzero(shown & (blocks.cycles >= total_cycles * query.percent_limit / 100))
    rows = rows[np.lexsort((blocks.start[rows], blocks.end[rows], -averages[rows], -blocks.cycles[rows]))]
    return BlockRanking(blocks.take(rows), averages[rows], total_cycles, int(averages.sum(where=counted)))
