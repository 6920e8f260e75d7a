"""A list with a cursor that paints only the lines in sight, so that its length costs nothing."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from perftui.core.view.cells import Cell
from perftui.widgets.keys import key
from perftui.widgets.palette import palette_of


class CursorMoved(Message):
    """The cursor of a widget is on something else."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, CursorMoved)


class LineList(ScrollView, can_focus=True, inherit_bindings=False):
    """Subclasses give `line_count` and `paint`, and call `show_lines` when their lines change."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    LineList {
        overflow: hidden scroll;
        scrollbar-size-vertical: 1;
        height: 1fr;
        background: $background;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("up", "step(-1)", "Move up"),
        key("down", "step(1)", "Move down"),
        key("pageup", "page(-1)", "Move up a page"),
        key("pagedown,space", "page(1)", "Move down a page"),
        key("home", "first", "Go to the first line"),
        key("end", "last", "Go to the last line"),
    ]
    title_lines: int = 0  # that stay at the top
    cursor: int = 0

    @property
    def line_count(self) -> int:
        raise NotImplementedError

    def paint(self, line: int, width: int) -> Sequence[Cell]:
        raise NotImplementedError

    def paint_title(self, line: int, width: int) -> Sequence[Cell]:
        return ()

    def activate(self) -> None:
        """A click on the line that the cursor is already on."""

    @property
    def page_height(self) -> int:
        return max(self.scrollable_content_region.height - self.title_lines, 1)

    def show_lines(self, cursor: int, top: int | None = None) -> None:
        """Repaints after a change of content. `top` is the line to scroll to, if the cursor allows."""
        self.virtual_size = Size(0, self.line_count + self.title_lines)
        self._scroll_to_line(self.scroll_offset.y if top is None else top)
        self.move_to(cursor)
        self.refresh()

    def move_to(self, line: int) -> None:
        before, self.cursor = self.cursor, max(min(line, self.line_count - 1), 0)
        self.reveal(self.cursor)
        for changed in (before, self.cursor):
            self.refresh(Region(0, changed + self.title_lines - self.scroll_offset.y, self.size.width, 1))
        self.post_message(CursorMoved())

    def reveal(self, line: int) -> None:
        """Scrolls as little as it takes to bring a line into sight."""
        self._scroll_to_line(max(min(self.scroll_offset.y, line), line - self.page_height + 1))

    def render_line(self, y: int) -> Strip:
        palette, width, base = palette_of(self), self.scrollable_content_region.width, self.rich_style
        if y < self.title_lines:
            return palette.strip(self.paint_title(y, width), base + palette.titles, width)
        line = y - self.title_lines + self.scroll_offset.y
        if line >= self.line_count:
            return Strip.blank(width, base)
        if line == self.cursor:
            base += palette.cursor if self.has_focus else palette.resting_cursor
        return palette.strip(self.paint(line, width), base, width)

    def action_step(self, lines: int) -> None:
        self.move_to(self.cursor + lines)

    def action_page(self, pages: int) -> None:
        self._scroll_to_line(self.scroll_offset.y + pages * self.page_height)
        self.move_to(self.cursor + pages * self.page_height)

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(self.line_count - 1)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y >= self.title_lines:
            line = offset.y - self.title_lines + self.scroll_offset.y
            if line == self.cursor:
                self.activate()
            elif line < self.line_count:
                self.move_to(line)

    def on_resize(self) -> None:
        self.reveal(self.cursor)

    def _scroll_to_line(self, line: int) -> None:
        if self.size.height:
            self.scroll_to(y=line, animate=False, force=True, immediate=True)
