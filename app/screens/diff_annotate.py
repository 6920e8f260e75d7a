"""One function in the baseline and in the compared run, side by side."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Footer

from perftui.app.screens.base import ResultScreen
from perftui.app.screens.browser import DUMP_STEM
from perftui.core.view.cells import Cell, Tone
from perftui.core.view.diff.source_table import SourceTable
from perftui.widgets.caption import Caption
from perftui.widgets.diff_views import SourceView
from perftui.widgets.keys import key


class DiffAnnotateScreen(ResultScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape,q", "dismiss", "Go back", footer="Back"),
        key("tab", "next_change(1)", "Go to the next line by change", footer="Next change"),
        key("shift+tab", "next_change(-1)", "Go to the previous line by change"),
    ]

    def __init__(self, name: str, table: SourceTable) -> None:
        super().__init__()
        self.view = SourceView()
        self._function, self._table = name, table
        self._changed, self._rank = table.by_change(), 0

    def compose(self) -> ComposeResult:
        yield from (
            Caption(id="title"),
            self.view,
            self.status,
            Footer(compact=True, show_command_palette=False),
        )

    def on_mount(self) -> None:
        self.query_one("#title", Caption).show(Cell(self._function), Cell(f"  {self._table.note}", Tone.DIM))
        self.view.show_table(self._table)
        self.call_after_refresh(self.action_next_change, 0)

    def dump(self) -> tuple[str, Iterable[str]]:
        return DUMP_STEM, self.view.dump()

    def describe_cursor(self) -> Iterable[Cell]:
        item = self.view.item
        return [Cell(" ".join((item.cells[-1].text or item.cells[1].text).split()))] if item else []

    def on_outline_view_trees_wanted(self, wanted: SourceView.TreesWanted) -> None:
        if outline := self.view.outline:
            self.compute(
                lambda progress: outline.with_trees_open(wanted.line, progress), self.view.show_outline
            )

    def action_next_change(self, step: int) -> None:
        if self._changed and self.view.outline:
            self._rank = (self._rank + step) % len(self._changed)
            line = self.view.outline.line_of(self._changed[self._rank])
            self.view.show_lines(line, top=line - self.view.page_height // 2)
