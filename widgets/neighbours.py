"""The pane of a function's direct callers and callees."""

from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.message import Message

from perftui.core.view.table import Subject, Table
from perftui.widgets.keys import key
from perftui.widgets.outline_view import OutlineView


class Neighbours(Horizontal):
    DEFAULT_CSS = "Neighbours { height: 28%; min-height: 4; max-height: 14; }"

    @dataclass
    class Followed(Message):
        subject: Subject

    def __init__(self) -> None:
        super().__init__()
        self.callers, self.callees = _NeighbourList(), _NeighbourList()

    def compose(self) -> ComposeResult:
        yield self.callers
        yield self.callees

    def show_tables(self, callers: Table, callees: Table) -> None:
        self.callers.show_table(callers)
        self.callees.show_table(callees)

    def dump(self) -> list[str]:
        return ["# Callers", *self.callers.dump(), "# Callees", *self.callees.dump()]


class _NeighbourList(OutlineView):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "toggle_row", "Callers and callees: go to the function", footer="Follow"),
        key("left", "side('callers')", "Callers and callees: switch to the callers"),
        key("right", "side('callees')", "Callers and callees: switch to the callees"),
    ]

    def on_focus(self) -> None:
        """The outermost function has no callers, and then its callees are what there is to see."""
        callees = self.query_ancestor(Neighbours).callees
        if not self.outline and callees.outline:
            callees.focus()

    def action_toggle_row(self) -> None:
        if self.subject:
            self.post_message(Neighbours.Followed(self.subject))

    def action_side(self, side: str) -> None:
        pane = self.query_ancestor(Neighbours)
        (pane.callers if side == "callers" else pane.callees).focus()
