"""The panes of a diff: its table, the two call trees of a row, and two annotations."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from textual.binding import BindingType
from textual.message import Message

from perftui.core.view.cells import Cell, Column, ColumnKind, Tone
from perftui.core.view.diff.tree_table import TreeTable
from perftui.core.view.fitting import clip
from perftui.core.view.outline import Outline
from perftui.core.view.screen_lines import ScreenLines
from perftui.widgets.keys import key
from perftui.widgets.outline_view import OutlineView

SIDE_BY_SIDE = 110  # columns, from which each side has a tree of its own
_DIVIDER = Cell("│", Tone.DIM)
# In a diff, c is perf's -c, and * follows the change.
COMPUTE_KEY = key("c", "screen.next_compute", "Change the computation", footer="Compute")
_PATH_KEY = key(
    "asterisk", "open_hottest", "Open the path that accounts for most of the change", footer="Why"
)


class RowsView(OutlineView):
    """Its rows do not open: their trees are in another pane."""

    BINDINGS: ClassVar[list[BindingType]] = [COMPUTE_KEY, _PATH_KEY]

    class PathWanted(Message):
        pass

    def action_open_hottest(self) -> None:
        self.post_message(self.PathWanted())


class TreesView(OutlineView):
    """Both trees are painted from the same rows, so they open and scroll together."""

    BINDINGS: ClassVar[list[BindingType]] = [COMPUTE_KEY, _PATH_KEY]
    _notice = ""

    def show_notice(self, notice: str) -> None:
        self.outline, self._notice = None, notice
        self.show_lines(0)

    def show_trees(self, table: TreeTable) -> None:
        self.outline = Outline(table)
        if len(table) == 1:
            self.outline.open(0)
        self.show_lines(0, top=0)

    def paint(self, line: int, width: int) -> Sequence[Cell]:
        if not self.outline or not isinstance(table := self.outline.table, TreeTable):
            return ()
        if width < SIDE_BY_SIDE:
            return super().paint(line, width)
        row, left = self.outline[line], _left_width(width)
        before, after = (row._replace(item=half) for half in table.halves(row.item))
        return _joined(
            ScreenLines(table, left).row(before), left, ScreenLines(table, width - left - 1).row(after)
        )

    def paint_title(self, line: int, width: int) -> Sequence[Cell]:
        if self.outline is None or not isinstance(table := self.outline.table, TreeTable):
            return [Cell(f"  {self._notice}", Tone.DIM)]
        before, after = table.names
        if width < SIDE_BY_SIDE:
            return [Cell(f"  Calls: {before}, {after}, delta, change")]
        return _joined(
            [Cell(f"  Calls in {before}")], _left_width(width), [Cell(f"  {after}: share, delta, change")]
        )


class SourceView(OutlineView):
    """Shows a SourceTable. Source text is cut at its end, and not shortened as a name is."""

    def paint(self, line: int, width: int) -> Sequence[Cell]:
        if not self.outline:
            return ()
        item = self.outline[line].item
        sign = Cell(" " if not item.can_open else "▾" if item.is_open else "▸", Tone.DIM)
        return _source_line(sign, item.cells, self.outline.table.columns, width)

    def paint_title(self, line: int, width: int) -> Sequence[Cell]:
        if self.outline is None:
            return ()
        columns = self.outline.table.columns
        return _source_line(Cell(" "), [Cell(column.title) for column in columns], columns, width)


def _source_line(sign: Cell, cells: Sequence[Cell], columns: Sequence[Column], width: int) -> list[Cell]:
    figures = sum(column.width + 1 for column in columns if column.kind is ColumnKind.FIGURE)
    room = max((width - figures - 2) // 2, 1)
    padded = [
        Cell(f"{text:>{column.width}} " if column.kind is ColumnKind.FIGURE else clip(text, room), tone)
        for (text, tone), column in zip(cells, columns, strict=True)
    ]
    return _joined([sign, *padded[:2]], columns[0].width + 2 + room, padded[2:])


def _left_width(width: int) -> int:
    """The right half has two more figures."""
    return (width - 16) // 2


def _joined(left: Iterable[Cell], width: int, right: Iterable[Cell]) -> list[Cell]:
    cells = []
    for text, tone in left:
        size = min(cell_len(text), width)
        cells.append(Cell(set_cell_size(text, size), tone))
        width -= size
    return [*cells, Cell(" " * width), _DIVIDER, *right]
