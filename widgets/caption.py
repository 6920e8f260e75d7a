"""A line or a few of toned text. Nothing in it is read as markup."""

from collections.abc import Sequence
from itertools import accumulate

from rich.cells import chop_cells
from rich.text import Text
from textual.widget import Widget

from perftui.core.view.cells import Cell
from perftui.widgets.palette import palette_of


class Caption(Widget):
    """One line, cut at the edge. With the class `folding` it grows to show all of its text."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Caption { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    Caption.folding { text-wrap: wrap; text-overflow: fold; max-height: 25%; }
    """
    cells: Sequence[Cell] = ()
    _is_prose = False

    @property
    def text(self) -> str:
        return "".join(cell.text for cell in self.cells)

    def show(self, *cells: Cell, is_prose: bool = False) -> None:
        if cells != self.cells:
            self.cells, self._is_prose = cells, is_prose
            self.on_resize()
            self.refresh()

    def on_resize(self) -> None:
        if self.has_class("folding") and self.size.width:
            # Set only on a change, because each new height lays the whole screen out again.
            self.styles.height = max(len(self._lines()), 1)

    def render(self) -> Text:
        return Text("\n").join(self._lines()) if self.has_class("folding") else self._whole()

    def _whole(self) -> Text:
        tones = palette_of(self).tones
        return Text.assemble(*((text, tones[tone]) for text, tone in self.cells))

    def _lines(self) -> list[Text]:
        """Only prose breaks at spaces: a long C++ name has few good places to break."""
        whole = self._whole()
        if self._is_prose:
            return list(whole.wrap(self.app.console, max(self.size.width, 2), overflow="fold"))
        pieces = chop_cells(whole.plain, max(self.size.width, 2))
        return list(whole.divide(accumulate(map(len, pieces[:-1]))))
