"""Two annotations side by side as a Table: a row for each source line, which opens into its instructions."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

import numpy as np

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.figures import Figures
from perftui.core.analysis.diff.source_lines import AlignedSource, Line, Step
from perftui.core.printable import printable
from perftui.core.view.cells import Cell, Column, ColumnKind, Tone
from perftui.core.view.diff import amounts
from perftui.core.view.diff.views import side_name
from perftui.core.view.table import Item, Table

_BLANK = Cell("")


class SourceTable(Table):
    """The columns are: share and text of the baseline; share, delta, change, noise and text of the other."""

    def __init__(self, comparison: Comparison, side: int, source: AlignedSource) -> None:
        self._comparison = comparison
        self._side = side
        self._source = source
        self.heading = ()
        self.note = "" if source.is_by_text else "source missing or changed: aligned from the first line"
        if not self.note and any(line and line.is_unchecked for line in chain(*source.lines)):
            self.note = "? marks source that could not be checked against the build"
        longest = max((len(_line_text(lines[0]).text) for lines in source.lines), default=0)
        self.columns = [
            Column("Share", ColumnKind.FIGURE, 7),
            Column(side_name(comparison, 0), ColumnKind.NAME, max(longest, 60)),
            *(Column(title, ColumnKind.FIGURE, 7) for title in ("Share", "Delta", "Change")),
            Column("", ColumnKind.FIGURE, 1),
            Column(side_name(comparison, side), ColumnKind.NAME, 1),
        ]

    def __len__(self) -> int:
        return len(self._source.lines)

    def by_change(self) -> list[int]:
        """The lines that changed, most first."""
        sizes = np.abs(self._source.figures.change[self._side])
        return [line for line in np.argsort(-sizes, kind="stable").tolist() if sizes[line]]

    def items(self, start: int, stop: int) -> list[Item]:
        return [_LineItem(self._line_cells(line), self, line) for line in range(len(self))[start:stop]]

    def instructions(self, line: int) -> list[Item]:
        """Those of the two sides lie next to each other, but are not paired."""
        before, after = self._source.lines[line]
        empty = _BLANK, _BLANK
        rows = zip_longest(self._steps(before, 0), self._steps(after, self._side), fillvalue=empty)
        return [Item((*old, share, _BLANK, _BLANK, _BLANK, text)) for old, (share, text) in rows]

    def _line_cells(self, line: int) -> list[Cell]:
        figures, side, (before, after) = self._source.figures, self._side, self._source.lines[line]
        changes = [_BLANK] * 3
        if figures.is_present[:, line].any():
            changes = [
                amounts.delta_cell(figures, side, line),
                amounts.change_cell(figures, side, line, amounts.counts_time(self._comparison)),
                amounts.noise_cell(figures, side, line),
            ]
        shares = amounts.share_cell(figures, 0, line), amounts.share_cell(figures, side, line)
        is_edited = self._source.is_by_text and _code(before) != _code(after)
        texts = [_line_text(each, Tone.WARM if is_edited else Tone.PLAIN) for each in (before, after)]
        return [shares[0], texts[0], shares[1], *changes, texts[1]]

    def _steps(self, line: Line | None, side: int) -> Iterable[tuple[Cell, Cell]]:
        if line is None or not line.steps:
            return ()
        figures = Figures(self._comparison.ground, np.stack([step.weights for step in line.steps], axis=2))
        return [(amounts.share_cell(figures, side, n), _step_text(step)) for n, step in enumerate(line.steps)]


class _LineItem(Item):
    __slots__ = ("_line", "_table")

    def __init__(self, cells: Sequence[Cell], table: SourceTable, line: int) -> None:
        super().__init__(cells)
        self._table = table
        self._line = line

    def make_children(self) -> list[Item]:
        return self._table.instructions(self._line)


def _code(line: Line | None) -> str:
    return (line.text or "").strip() if line else ""


def _line_text(line: Line | None, tone: Tone = Tone.PLAIN) -> Cell:
    if line is None:
        return _BLANK
    if line.place is None:
        return Cell("(no source line)", Tone.DIM)
    if line.text is None:
        return Cell(printable(f"{os.path.basename(line.place.file)}:{line.place.line}"))
    return Cell(
        f"{line.place.line:4}{'?' if line.is_unchecked else ' '}{printable(line.text.expandtabs(4))}", tone
    )


def _step_text(step: Step) -> Cell:
    annotation = step.annotation
    instruction = annotation.instructions[step.number]
    symbol = annotation.symbols.get(instruction.target or instruction.reference or -1)
    text = f"{instruction.address:x}: {instruction.mnemonic} {instruction.operands}"
    return Cell(f"{text} <{symbol.name}>" if symbol else text, Tone.LIBRARY)
