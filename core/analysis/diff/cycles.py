"""-c cycles: how the mean cycles of each basic block changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.blocks import basic_blocks
from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.stems import piece
from perftui.core.analysis.diff.tally import Tally
from perftui.core.analysis.names import function_offsets
from perftui.core.profile import FunctionKind, Profile


class BlockChange(NamedTuple):
    profile: Profile  # of a baseline run
    start_frame: int  # -1 if the start is not known
    end_frame: int
    changes: Sequence[int | None]  # by side after the baseline; None if it did not run there


class _Key(NamedTuple):
    pair: int
    piece: str
    start: int  # offsets in the function; -1 if not known
    end: int


@dataclass(slots=True)
class _Block:
    profile: Profile
    start_frame: int
    end_frame: int
    cycles: dict[int, int] = field(default_factory=dict)  # by side
    passes: dict[int, int] = field(default_factory=dict)

    def change(self, side: int) -> int | None:
        if side not in self.passes:
            return None
        return self.cycles[side] // self.passes[side] - self.cycles[0] // self.passes[0]


def block_changes(comparison: Comparison, lead: int) -> dict[int, list[BlockChange]]:
    """By pair: the blocks that ran in the baseline and on another side, by the size of side `lead`'s change."""
    blocks: dict[_Key, _Block] = {}
    for side, runs in enumerate(comparison.ground.sides):
        for tally in comparison.tallies[runs]:
            _add_blocks(blocks, tally, side)
    paired = [key for key, block in blocks.items() if 0 in block.passes and len(block.passes) > 1]
    # The oldest entry of a stack shows no start, and would list its block a second time.
    with_start = {key._replace(start=-1) for key in paired if key.start >= 0}
    paired = [key for key in paired if key not in with_start]
    found: dict[int, list[BlockChange]] = {}
    for key in sorted(paired, key=lambda key: (-abs(blocks[key].change(lead) or 0), key)):
        block = blocks[key]
        changes = [block.change(side) for side in range(1, len(comparison.sides))]
        found.setdefault(key.pair, []).append(
            BlockChange(block.profile, block.start_frame, block.end_frame, changes)
        )
    return found


def _add_blocks(blocks: dict[_Key, _Block], tally: Tally, side: int) -> None:
    profile = tally.profile
    profile.require_cycles()
    found = basic_blocks(profile, tally.selection)
    # Without a symbol there is no offset that would mean the same in another build.
    found = found.take(profile.functions.kind[found.function] == FunctionKind.NAMED)
    keys = map(
        _Key,
        tally.pairs[profile.frames.host[found.end_frame]].tolist(),
        [piece(profile.functions.linkage_name[function]) for function in found.function.tolist()],
        np.where(
            found.has_start, (found.start - profile.functions.start[found.function]).view(np.int64), -1
        ).tolist(),
        function_offsets(profile, found.end_frame),
        strict=True,
    )
    columns = found.start_frame, found.end_frame, found.cycles, found.passes
    for key, start, end, cycles, passes in zip(keys, *(column.tolist() for column in columns), strict=True):
        block = blocks.setdefault(key, _Block(profile, start, end))
        block.cycles[side] = block.cycles.get(side, 0) + cycles
        block.passes[side] = block.passes.get(side, 0) + passes
