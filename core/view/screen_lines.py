"""Rows as the cells of one screen line of a given width."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from perftui.core.view.cells import Cell, Column, ColumnKind, Tone
from perftui.core.view.fitting import clip, fit_columns, shorten
from perftui.core.view.outline import BLANK, FORK, LAST_FORK, PASSING, Row
from perftui.core.view.table import Item, Shape, Table
from perftui.core.view.text import nesting_column

_GUIDES = str.maketrans({FORK: "├─", LAST_FORK: "└─", PASSING: "│ ", BLANK: "  "})
_MARGIN = 2  # for the fold sign
_SPACE = Cell(" ")


class ScreenLines:
    def __init__(self, table: Table, width: int) -> None:
        self.table = table
        self.width = width
        self._margin = 0 if table.is_nested else _MARGIN
        self._widths = fit_columns(table.columns, width - self._margin)
        self._nesting = nesting_column(table.columns) if table.is_nested else -1

    def titles(self) -> list[Cell]:
        cells = [Cell(" " * self._margin)]
        for column, width in zip(self.table.columns, self._widths, strict=True):
            cells += _padded(Cell(clip(column.title, width)), column, width) if width else ()
        return cells

    def row(self, row: Row) -> list[Cell]:
        item = row.item
        if item.shape is Shape.COLUMNS:
            return list(self._columns(row))
        lead = [Cell(" " * _MARGIN), _guides(row, self.width), _sign(item)]
        if item.shape is Shape.CHAIN:
            figure, *names = item.cells
            chain = [*(Cell(shorten(name.text, 40), name.tone), Cell(";", Tone.DIM)) for name in names]
            return [*lead, figure, _SPACE, *chain[:-1]]
        *figures, name, note = item.cells
        cells = [*lead, *[*(figure, _SPACE) for figure in figures]]
        room = self.width - sum(cell_len(cell.text) for cell in cells)
        note_room = min(len(note.text) + 1, room // 2) if note.text else 0
        return [*cells, Cell(shorten(name.text, room - note_room), name.tone), _SPACE, note]

    def _columns(self, row: Row) -> Iterator[Cell]:
        if self._margin:
            yield _sign(row.item)
        columns = zip(row.item.cells, self.table.columns, self._widths, strict=True)
        for place, (cell, column, width) in enumerate(columns):
            if place == self._nesting:
                yield from (lead := (_guides(row, width), _sign(row.item)))
                width -= sum(len(cell.text) for cell in lead)
            if width > 0:
                fit = shorten if column.kind is ColumnKind.NAME else clip
                yield from _padded(Cell(fit(cell.text, width), cell.tone), column, width)


def _padded(cell: Cell, column: Column, width: int) -> tuple[Cell, ...]:
    padding = Cell(" " * (width - cell_len(cell.text)))
    return (padding, cell, _SPACE) if column.kind is ColumnKind.FIGURE else (cell, padding, _SPACE)


def _sign(item: Item) -> Cell:
    return Cell("  " if not item.can_open else "▾ " if item.is_open else "▸ ", Tone.DIM)


def _guides(row: Row, width: int) -> Cell:
    """Past a third of the width, indentation starts again from the left, after the count of levels left out."""
    most = max(width // 6, 2)
    hidden = max(len(row.guides) - 1, 0) // most * most
    return Cell((f"+{hidden} " if hidden else "") + row.guides[hidden:].translate(_GUIDES), Tone.DIM)


def plain(cells: Sequence[Cell]) -> str:
    return "".join(cell.text for cell in cells)
