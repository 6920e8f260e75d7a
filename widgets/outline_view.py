"""Shows any Table, and opens and closes its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import BindingType
from textual.message import Message

from perftui.core.view.cells import Cell, ColumnKind
from perftui.core.view.outline import Outline
from perftui.core.view.screen_lines import ScreenLines
from perftui.core.view.table import Item, Shape, Subject, Table
from perftui.core.view.text import dump_lines
from perftui.widgets.keys import key
from perftui.widgets.line_list import LineList


class OutlineView(LineList):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter,plus", "toggle_row", "Open or close the row"),
        key("right", "open_row", "Open the row, or go to its first child"),
        key("left", "close_row", "Close the row, or go to its parent"),
        key("asterisk", "open_hottest", "Open the hottest path to its end", footer="Hot path"),
        key("e", "toggle_tree", "Open or close the row's whole tree"),
        key("c", "close_tree", "Close the row's whole tree"),
        key("E", "open_all", "Open every tree"),
        key("C", "close_all", "Close every tree"),
        key("H", "toggle_titles", "Show or hide the column titles"),
    ]
    title_lines = 1
    outline: Outline | None = None
    _lines: ScreenLines | None = None

    @dataclass
    class TreesWanted(Message):
        """Opening whole trees can take long, so the screen does it in the background."""

        view: OutlineView
        line: int | None  # None for every tree

    class NothingToOpen(Message):
        pass

    def show_table(self, table: Table, subject: Subject | None = None) -> None:
        """Puts the cursor on the subject's row, at the same height and as open as the row that it was on."""
        old, height = self.outline, self.cursor - self.scroll_offset.y
        self.outline = Outline(table)
        if old and subject and table.is_nested and type(old.table) is type(table):
            # A transform may have taken the function away, and then its nearest caller will do.
            callers = (old[line].item.subject for line in reversed(self._lineage(old)))
            subject = next(
                (s for s in callers if s and s.profile is subject.profile and table.trail(s)), subject
            )
        line = table.find(subject) if subject else 0
        if subject and (trail := table.trail(subject)):
            line = self.outline.open_trail(line, trail)
        elif old and self.outline:
            top = old.line_of(old.top_of(self.cursor))
            if old[top].item.is_open and old[top].item.subject == self.outline[line].item.subject:
                self.outline.open(line)
                height = max(top - self.scroll_offset.y, 0)
        self.show_lines(line, top=0 if line < self.page_height else line - height)

    def select(self, subject: Subject) -> None:
        """Moves to the subject's top-level row, if it has one."""
        if self.outline:
            line = self.outline.line_of(self.outline.table.find(subject))
            found = self.outline[line].item.subject
            if found and found.function == subject.function:
                self.move_to(line)

    def show_outline(self, outline: Outline) -> None:
        """Shows the same table with other rows open."""
        if self.outline and outline.table is self.outline.table:
            top = self.outline.top_of(self.cursor)
            self.outline = outline
            self.show_lines(outline.line_of(top), top=outline.line_of(top) - self.page_height // 4)

    @property
    def item(self) -> Item | None:
        return self.outline[self.cursor].item if self.outline else None

    @property
    def subject(self) -> Subject | None:
        return self.item.subject if self.item else None

    @property
    def full_name(self) -> str:
        """The names in the cursor's row, whole."""
        return self._names_in(self.item) if self.item else ""

    @property
    def stack(self) -> list[str]:
        """The names from the top of the cursor's tree down to the cursor."""
        if not self.outline:
            return []
        items = [self.outline[line].item for line in self._lineage(self.outline)]
        return [self._names_in(item) for item in items if item.shape is items[-1].shape]

    def dump(self) -> Iterator[str]:
        return iter(()) if self.outline is None else dump_lines(self.outline.table, self.outline)

    @property
    def line_count(self) -> int:
        return len(self.outline or ())

    def paint(self, line: int, width: int) -> Sequence[Cell]:
        return self._fitted(self.outline.table, width).row(self.outline[line]) if self.outline else ()

    def paint_title(self, line: int, width: int) -> Sequence[Cell]:
        return () if self.outline is None else self._fitted(self.outline.table, width).titles()

    def activate(self) -> None:
        self.action_toggle_row()

    def action_toggle_row(self) -> None:
        if self.item and self.item.is_open:
            self.action_close_row()
        else:
            self.action_open_row()

    def action_open_row(self) -> None:
        if not (self.outline and self.item):
            return
        if self.item.is_open:
            self.move_to(self.cursor + 1)
            return
        before = len(self.outline)
        self.outline.open(self.cursor)
        self.show_lines(self.cursor)
        self.reveal(self.cursor + min(len(self.outline) - before, self.page_height - 1))
        if not self.item.is_open:
            self.post_message(self.NothingToOpen())

    def action_close_row(self) -> None:
        if self.outline and self.item and self.item.is_open:
            self.outline.close(self.cursor)
            self.show_lines(self.cursor)
        elif self.outline:
            self.move_to(self.outline.parent_of(self.cursor))

    def action_open_hottest(self) -> None:
        if self.outline:
            self.show_lines(self.outline.open_first_path(self.cursor))

    def action_toggle_tree(self) -> None:
        if self.outline and self.outline[self.outline.line_of(self.outline.top_of(self.cursor))].item.is_open:
            self.action_close_tree()
        elif self.outline:
            self.post_message(self.TreesWanted(self, self.cursor))

    def action_close_tree(self) -> None:
        if self.outline:
            line = self.outline.line_of(self.outline.top_of(self.cursor))
            self.outline.close_tree(line)
            self.show_lines(line)

    def action_open_all(self) -> None:
        self.post_message(self.TreesWanted(self, None))

    def action_close_all(self) -> None:
        if self.outline:
            top = self.outline.top_of(self.cursor)
            self.outline = Outline(self.outline.table)
            self.show_lines(top)

    def action_toggle_titles(self) -> None:
        self.title_lines = 1 - self.title_lines
        self.show_lines(self.cursor)

    def _lineage(self, outline: Outline) -> list[int]:
        """The lines from the top of the cursor's tree down to the cursor."""
        lines = [self.cursor]
        while (parent := outline.parent_of(lines[-1])) != lines[-1]:
            lines.append(parent)
        return lines[::-1]

    def _fitted(self, table: Table, width: int) -> ScreenLines:
        if self._lines is None or self._lines.table is not table or self._lines.width != width:
            self._lines = ScreenLines(table, width)
        return self._lines

    def _names_in(self, item: Item) -> str:
        assert self.outline is not None
        if item.shape is Shape.CALL:
            return item.cells[-2].text
        if item.shape is Shape.CHAIN:
            return ";".join(cell.text for cell in item.cells[1:])
        cells = list(zip(item.cells, self.outline.table.columns, strict=True))
        names = [cell.text for cell, column in cells if column.kind is ColumnKind.NAME]
        return "  ".join(names or [cell.text for cell, column in cells if column.kind is ColumnKind.LABEL])
