"""A page of plain text over the view: the help, the header and the health details."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from perftui.widgets.keys import key


class Page(ModalScreen[None]):
    DEFAULT_CSS = """
    Page { align: center middle; }
    Page VerticalScroll {
        width: 100%;
        max-width: 120;
        height: auto;
        max-height: 100%;
        border: round $primary;
        background: $surface;
        scrollbar-size-vertical: 1;
        padding: 0 1;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [key("escape,q,enter,left", "dismiss(None)", "Close")]

    def __init__(self, title: str, lines: Sequence[str]) -> None:
        super().__init__()
        self._page_title = title
        self.lines = lines

    def compose(self) -> ComposeResult:
        with VerticalScroll() as frame:
            frame.border_title, frame.border_subtitle = self._page_title, "Esc closes"
            yield Static("\n".join(self.lines), markup=False)
