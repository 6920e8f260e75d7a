"""The timeline: a strip that opens into lanes, in which a range or a lane can be picked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message

from perftui.core.analysis.timeline import Lanes, Timeline
from perftui.core.view.cells import Cell
from perftui.core.view.timeline_lines import TimelineLines, label_width
from perftui.widgets.keys import key
from perftui.widgets.line_list import CursorMoved, LineList

_FEWEST_SLOTS = 8


class TimelineView(LineList):
    DEFAULT_CSS = "TimelineView { height: 1; max-height: 40%; background: $surface; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("left", "slide(-1)", "Timeline: move earlier"),
        key("right", "slide(1)", "Timeline: move later"),
        key("ctrl+left,comma", "slide(-10)", "Timeline: move ten steps earlier"),
        key("ctrl+right,full_stop", "slide(10)", "Timeline: move ten steps later"),
        key("space", "mark", "Timeline: start a range, or drop it", footer="Range"),
        key("shift+left", "extend(-1)", "Timeline: stretch the range earlier"),
        key("shift+right", "extend(1)", "Timeline: stretch the range later"),
        key("enter", "pick", "Timeline: zoom into the range, or else into the lane", footer="Pick"),
        key("c", "switch_lanes", "Timeline: a lane for each thread, or for each CPU", footer="Lanes"),
    ]
    subject = None

    @dataclass
    class RangePicked(Message):
        times: tuple[int, int]
        label: str

    @dataclass
    class LanePicked(Message):
        kind: Lanes
        number: int | None  # None for all of them
        label: str

    class Outdated(Message):
        """The widget needs a timeline with its `lanes` and `slots`."""

    def __init__(self) -> None:
        super().__init__()
        self.lanes = Lanes.THREADS
        self.is_open = False
        self._lines: TimelineLines | None = None
        self._times: Sequence[tuple[int, int]] = ()
        self._slot = 0
        self._anchor: int | None = None  # the other end of the range being marked
        self._is_dragging = False

    @property
    def slots(self) -> int:
        return max(self.size.width - 1 - self._margin, _FEWEST_SLOTS)

    def show_timeline(self, timeline: Timeline) -> None:
        self._lines, self._anchor = TimelineLines(timeline, self._margin), None
        self._slot = min(self._slot, len(timeline.edges) - 2)
        self.set_open(self.is_open)

    def show_times(self, times: Sequence[tuple[int, int]]) -> None:
        """Highlights the ranges that are in force."""
        self._times = times
        self.refresh()

    def set_open(self, is_open: bool) -> None:
        self.is_open, self.title_lines = is_open, int(is_open)
        self.can_focus = is_open
        self.styles.height = self.line_count + 1 if is_open else 1
        self.show_lines(self.cursor)

    @property
    def full_name(self) -> str:
        if self._lines is None:
            return ""
        return f"{self._lines.label(self.cursor)}  {self._range_label(self._marked or range(self._slot, self._slot + 1))}"

    @property
    def stack(self) -> list[str]:
        return []

    @property
    def marked_times(self) -> tuple[int, int] | None:
        """The range being marked, which is not in force yet."""
        return self._lines.timeline.times(self._marked) if self._lines and self._marked else None

    def dump(self) -> Iterator[str]:
        return self._lines.lines() if self._lines else iter(())

    @property
    def line_count(self) -> int:
        return 0 if self._lines is None else len(self._lines) if self.is_open else 1

    def paint(self, line: int, width: int) -> Sequence[Cell]:
        assert self._lines is not None
        edges = self._lines.timeline.edges
        in_force = {
            slot
            for slot in range(len(edges) - 1)
            for start, end in self._times
            if start < edges[slot + 1] and end >= edges[slot]
        }
        chosen = self._marked or (in_force if self._times else None)
        return self._lines.cells(line, chosen, self._slot if self.has_focus else -1)

    def paint_title(self, line: int, width: int) -> Sequence[Cell]:
        return [Cell(self._lines.axis())] if self._lines else []

    def activate(self) -> None:
        if self.is_open:
            self.action_pick()

    def action_slide(self, slots: int) -> None:
        if self._lines:
            self._slot = max(min(self._slot + slots, len(self._lines.timeline.edges) - 2), 0)
            self.refresh()
            self.post_message(CursorMoved())

    def action_mark(self) -> None:
        self._anchor = self._slot if self._anchor is None else None
        self.action_slide(0)

    def action_extend(self, slots: int) -> None:
        if self._anchor is None:
            self._anchor = self._slot
        self.action_slide(slots)

    def action_pick(self) -> None:
        if self._lines is None:
            return
        timeline = self._lines.timeline
        if marked := self._marked:
            self._anchor = None
            self.post_message(self.RangePicked(timeline.times(marked), self._range_label(marked)))
        elif self.cursor:
            lane = self.cursor - 1
            self.post_message(self.LanePicked(timeline.kind, timeline.ids[lane], timeline.labels[lane]))
        else:
            self.post_message(self.LanePicked(timeline.kind, None, ""))

    def action_switch_lanes(self) -> None:
        self.lanes = Lanes.CPUS if self.lanes is Lanes.THREADS else Lanes.THREADS
        self.post_message(self.Outdated())

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._margin <= event.x < self._margin + self.slots:
            self._is_dragging, self._anchor = True, None
            self.capture_mouse()
            self.action_slide(event.x - self._margin - self._slot)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragging and (slots := event.x - self._margin - self._slot):
            self.action_extend(slots)

    def on_mouse_up(self) -> None:
        if self._is_dragging:
            self._is_dragging = False
            self.release_mouse()
            if self._marked:
                self.suppress_click()
                self.action_pick()

    def on_resize(self) -> None:
        if (
            self._lines is None
            or len(self._lines.timeline.edges) != self.slots + 1
            or self._lines.margin != self._margin
        ):
            self.post_message(self.Outdated())

    @property
    def _margin(self) -> int:
        return label_width(self.size.width)

    @property
    def _marked(self) -> range | None:
        if self._anchor is None:
            return None
        return range(min(self._anchor, self._slot), max(self._anchor, self._slot) + 1)

    def _range_label(self, slots: range) -> str:
        assert self._lines is not None
        return " to ".join(map(self._lines.seconds, self._lines.timeline.times(slots)))
