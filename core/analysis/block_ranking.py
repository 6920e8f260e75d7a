"""--total-cycles: basic blocks, by the cycles spent in them."""

from dataclasses import dataclass, replace

import numpy as np

from perftui.core.analysis.blocks import Blocks, basic_blocks, extremes_by
from perftui.core.analysis.names import shown_functions
from perftui.core.analysis.query import Query
from perftui.core.analysis.selection import Selection
from perftui.core.arrays import I64, group, sum_by
from perftui.core.profile import Profile


@dataclass(frozen=True, slots=True)
class BlockRanking:
    blocks: Blocks  # those to show, costliest first
    averages: I64  # the cycles of one pass through each
    total_cycles: int  # what 100% is
    total_averages: int


def rank_blocks(profile: Profile, query: Query, selection: Selection) -> BlockRanking:
    profile.require_cycles()
    blocks = _one_for_each_end(basic_blocks(profile, selection))
    averages = blocks.cycles // blocks.passes
    shown = shown_functions(profile, query)[blocks.function]
    counted = shown if query.relative else np.ones(len(blocks), np.bool)
    total_cycles = int(blocks.cycles.sum(where=counted))
    rows = np.flatnonzero(shown & (blocks.cycles >= total_cycles * query.percent_limit / 100))
    rows = rows[np.lexsort((blocks.end[rows], -averages[rows], -blocks.cycles[rows]))]
    return BlockRanking(blocks.take(rows), averages[rows], total_cycles, int(averages.sum(where=counted)))


def _one_for_each_end(blocks: Blocks) -> Blocks:
    """As in perf, the passes that end at one branch are one block, which has their lowest known start."""
    blocks = blocks.take(np.lexsort((blocks.start, ~blocks.has_start)))
    ending, first = group(blocks.function, blocks.end)
    least, most = extremes_by(ending, blocks.min_cycles, blocks.max_cycles, first)
    passes, cycles = (sum_by(ending, column, len(first)) for column in (blocks.passes, blocks.cycles))
    return replace(blocks.take(first), passes=passes, cycles=cycles, min_cycles=least, max_cycles=most)
