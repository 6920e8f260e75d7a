"""A line at the bottom of the screen that asks for one value."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from perftui.widgets.keys import key


class Prompt(ModalScreen[str | None]):
    """Ends with the text, or with None after Esc."""

    DEFAULT_CSS = """
    Prompt, Prompt:ansi { background: transparent; }
    Prompt Horizontal { dock: bottom; height: 1; background: $panel; }
    Prompt Label { padding-right: 1; text-style: bold; }
    Prompt Input { width: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [key("escape", "dismiss(None)", "Cancel")]

    def __init__(
        self, question: str, value: str = "", on_change: Callable[[str], None] | None = None
    ) -> None:
        super().__init__()
        self._question = question
        self._value = value
        self._on_change = on_change

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Label(self._question, markup=False)
            yield Input(self._value, compact=True)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._on_change and event.value != self._value:
            self._value = event.value
            self._on_change(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)
