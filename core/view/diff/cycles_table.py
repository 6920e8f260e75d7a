"""-c cycles as a Table: a line for each basic block, under perf's titles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.cycles import BlockChange, block_changes
from perftui.core.analysis.diff.ranking import Ranking, ranked_rows
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.errors import PerftuiError
from perftui.core.view.cells import Cell
from perftui.core.view.diff.amounts import change_tone
from perftui.core.view.diff.columns import (
    DiffLayout,
    Field,
    arranged,
    baseline_fields,
    figure_column,
    key_fields,
)
from perftui.core.view.diff.table import RowItem, RowsTable
from perftui.core.view.table import Item

_TITLE = "[Program Block Range] Cycles Diff"
_WIDTH = 70


class CyclesTable(RowsTable):
    """Functions go by their baseline share, and the blocks of each by the size of their change."""

    def __init__(self, comparison: Comparison, ranking: Ranking, layout: DiffLayout) -> None:
        if "symbol" not in comparison.query.sort or not {*comparison.query.sort} <= {"dso", "symbol"}:
            raise PerftuiError("-c cycles compares the blocks of functions: sort by symbol, or by dso,symbol")
        by_pair, pairs = block_changes(comparison, ranking.order or 1), comparison.pairs().tolist()
        rows = ranked_rows(comparison, replace(ranking, order=0))
        blocks = [by_pair.get(pairs[row], ()) for row in rows.tolist()]
        super().__init__(comparison, np.repeat(rows, [len(mine) for mine in blocks]))
        self._blocks: Sequence[BlockChange] = [*mine for mine in blocks]
        self._fields = arranged(
            [
                *map(self._by_line, baseline_fields(comparison, layout)),
                *(self._cycles_field(side, layout) for side in range(1, len(comparison.sides))),
                *map(self._by_line, key_fields(comparison, layout)),
            ],
            layout,
        )
        self.columns = [field.column for field in self._fields]

    def items(self, start: int, stop: int) -> list[Item]:
        return [
            RowItem([field.cell(line) for field in self._fields], self.comparison, row)
            for line, row in enumerate(self.rows[start:stop].tolist(), start)
        ]

    def _by_line(self, field: Field) -> Field:
        return Field(field.column, lambda line: field.cell(int(self.rows[line])))

    def _cycles_field(self, side: int, layout: DiffLayout) -> Field:
        def cell(line: int) -> Cell:
            change = self._blocks[line].changes[side - 1]
            if change is None:
                return Cell("")
            return Cell(f"{self._range(self._blocks[line])} {change:4}", change_tone(change, is_real=True))

        return Field(figure_column(self.comparison, _TITLE, side, 42 if layout.focus else _WIDTH), cell)

    def _range(self, block: BlockChange) -> str:
        frames = np.array([max(block.start_frame, 0), block.end_frame], np.int32)
        start, end = KEYS["srcline"].label(block.profile, self.comparison.query, frames)
        return f"[{start if block.start_frame >= 0 else '?'} -> {end}]"
