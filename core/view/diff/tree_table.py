"""The trees of one row as a Table of their own, and its lines as two halves of a screen."""

from collections.abc import Sequence
from dataclasses import replace

from perftui.core.analysis.diff.trees import PairedTrees
from perftui.core.view.cells import Cell, Column, ColumnKind, Tone
from perftui.core.view.diff.tree_items import PairedItem, tree_items
from perftui.core.view.diff.views import Diff, side_name
from perftui.core.view.table import Item, Shape, Table


class TreeTable(Table):
    def __init__(self, trees: PairedTrees, diff: Diff, row: int) -> None:
        comparison = trees.comparison
        self.side = diff.side
        self.names = side_name(comparison, 0), side_name(comparison, diff.side)
        self.heading = ()
        self.columns = [Column("", ColumnKind.NAME, 1)]
        # Of the row, so that the smallest function has a tree too.
        share = comparison.figures.share[[0, diff.side], row].max()
        options = replace(diff.query.tree, threshold=diff.query.tree.threshold * share / 100)
        self._arguments = trees, diff.ranking, options, [diff.side], row
        self._count = len(tree_items(*self._arguments))

    def __len__(self) -> int:
        return self._count

    def items(self, start: int, stop: int) -> Sequence[Item]:
        return tree_items(*self._arguments)[start:stop]

    def halves(self, item: Item) -> tuple[Item, Item]:
        """The baseline's line and the compared side's. The name is dim on a side that lacks the call."""
        assert isinstance(item, PairedItem)
        before, after, delta, change, name, note = item.cells
        has = item.node.figures.is_present[[0, self.side], item.node.place]
        first, second = (name if is_there else Cell(name.text, Tone.DIM) for is_there in has.tolist())
        return _Half((before, first, Cell("")), item), _Half((after, delta, change, second, note), item)


class _Half(Item):
    __slots__ = ("_whole",)
    shape = Shape.CALL

    def __init__(self, cells: Sequence[Cell], whole: Item) -> None:
        super().__init__(cells)
        self.is_open = whole.is_open
        self._whole = whole

    @property
    def can_open(self) -> bool:
        return self._whole.can_open
