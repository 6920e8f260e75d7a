"""Paints an annotation's listing."""

from collections.abc import Sequence

from textual.message import Message

from perftui.core.view.cells import Cell
from perftui.core.view.listing import Listing
from perftui.core.view.listing_text import title_line
from perftui.widgets.line_list import LineList
lazy from perftui.core.view.listing_syntax import coloured


class ListingView(LineList):
    class Activated(Message):
        """The cursor's line was clicked."""

    title_lines = 1
    listing: Listing | None = None
    _centre_on_resize = False

    @property
    def line_count(self) -> int:
        return len(self.listing) if self.listing else 0

    def show(self, listing: Listing, row: int) -> None:
        """Puts the row where the cursor was on screen, or in the middle for another function."""
        is_same = self.listing is not None and self.listing.annotation is listing.annotation
        above = self.cursor - self.scroll_offset.y if is_same else self.page_height // 2
        self._centre_on_resize = not self.size.height
        self.listing = listing
        self.virtual_size = self.virtual_size.with_height(len(listing) + self.title_lines)
        self.show_lines(row, top=max(row - above, 0))

    def go_to(self, row: int) -> None:
        """Moves the cursor, to the middle of the screen unless the row is in sight."""
        top = self.scroll_offset.y
        self.show_lines(
            row, None if top <= row < top + self.page_height else max(row - self.page_height // 2, 0)
        )

    def move_to(self, line: int) -> None:
        super().move_to(line)
        self.refresh()  # the drawn jump reaches other lines

    def paint(self, line: int, width: int) -> Sequence[Cell]:
        assert self.listing
        row = self.listing.row(line, self.cursor)
        return row.margin + (
            coloured(self.listing, row) if row.source and not self.app.no_color else row.body
        )

    def paint_title(self, line: int, width: int) -> Sequence[Cell]:
        return [Cell(title_line(self.listing))] if self.listing else []

    def activate(self) -> None:
        self.post_message(self.Activated())

    def on_resize(self) -> None:
        if self._centre_on_resize:
            self._centre_on_resize = False
            self.show_lines(self.cursor, max(self.cursor - self.page_height // 2, 0))
