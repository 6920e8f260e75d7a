"""Paints a flame graph, and moves and zooms in it."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import ClassVar
from zlib import crc32

from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import BindingType
from textual.color import Color
from textual.strip import Strip
from textual.widget import Widget

from perftui.core.view.cells import Cell, Tone
from perftui.core.view.fitting import shorten
from perftui.core.view.flame import Box, Flame, FlameLayout
from perftui.core.view.table import Subject
from perftui.widgets.keys import key
from perftui.widgets.line_list import CursorMoved
from perftui.widgets.palette import palette_of

_FILLS = frozendict(
    {
        Tone.PLAIN: Color(240, 165, 85),
        Tone.LIBRARY: Color(125, 170, 220),
        Tone.KERNEL: Color(190, 150, 220),
        Tone.JIT: Color(110, 205, 175),
        Tone.GROWTH: Color(245, 85, 85),
        Tone.SHRINK: Color(70, 190, 90),
    }
)
_NEUTRAL = Color(175, 178, 184)
_MATCH = Style(color="#000000", bgcolor="#ff6ee6", bold=True, underline=True)
_CURSOR = Style(color="#ffffff", bgcolor="#1450a0", bold=True)
_LEGEND = ((Tone.PLAIN, "own"), (Tone.LIBRARY, "library"), (Tone.KERNEL, "kernel"), (Tone.JIT, "JIT"))
_EDGE = "▏"
_SMALL = " each under a column wide "


@cache
def _fill(tone: Tone, strength: int, shade: int) -> Style:
    """`strength` is out of 4. `shade` varies with the name, so that neighbours stand apart."""
    colour = _NEUTRAL.blend(_FILLS.get(tone, _NEUTRAL), strength / 4).lighten(0.03 * shade)
    return Style(color="#101010", bgcolor=colour.hex6)


class FlameGraph(Widget, can_focus=True):
    ALLOW_SELECT = False
    DEFAULT_CSS = "FlameGraph { height: 1fr; background: $background; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("up", "climb(-1)", "Flame graph: go to the box above"),
        key("down", "climb(1)", "Flame graph: go to the widest box below"),
        key("left", "sidestep(-1)", "Flame graph: go to the box on the left"),
        key("right", "sidestep(1)", "Flame graph: go to the box on the right"),
        key("home", "climb(-1000000)", "Flame graph: go to the root"),
        key("asterisk,end", "climb(1000000)", "Flame graph: go down the hottest path to its end"),
        key("enter,plus", "zoom_in", "Flame graph: zoom into the box", footer="Zoom"),
        key("escape,backspace", "zoom_out", "Flame graph: undo the last zoom"),
    ]

    def __init__(self, legend: Sequence[tuple[Tone, str]] = _LEGEND) -> None:
        super().__init__()
        self.flame: Flame | None = None
        self._legend = legend
        self._zooms: list[tuple[int, ...]] = []
        self._trail: tuple[int, ...] = ()  # to the cursor
        self._top = 0  # the first level in sight
        self._boxes: FlameLayout | None = None

    def show_flame(self, flame: Flame, subject: Subject | None = None) -> None:
        self.flame, self._boxes, self._zooms, self._top = flame, None, [], 0
        self._trail = tuple(flame.trail(subject)) if subject else ()
        self._settle()

    @property
    def boxes(self) -> FlameLayout | None:
        zoom, width = self._zooms[-1] if self._zooms else (), self.size.width or self.app.size.width
        if self.flame and (self._boxes is None or (self._boxes.zoom, self._boxes.width) != (zoom, width)):
            self._boxes = FlameLayout(self.flame.root, zoom, width)
        return self._boxes

    @property
    def box(self) -> Box | None:
        return self.boxes.follow(self._trail) if self.boxes else None

    @property
    def subject(self) -> Subject | None:
        return self.box.node.subject if self.box else None

    @property
    def full_name(self) -> str:
        return f"{self.box.node.figures} {self.box.node.name}" if self.box else ""

    @property
    def stack(self) -> list[str]:
        return [box.node.name for box in self.box.lineage()[1:]] if self.box else []

    def dump(self) -> Iterator[str]:
        # A layout of its own, because the lines are read on another thread.
        boxes = self.boxes
        return (
            FlameLayout(self.flame.root, boxes.zoom, boxes.width).lines()
            if self.flame and boxes
            else iter(())
        )

    def render_line(self, y: int) -> Strip:
        base, width = self.rich_style, self.size.width
        if self.boxes is None:
            return Strip.blank(width, base)
        if y == 0:
            return self._title(base, width)
        segments, column, cursor = list[Segment](), 0, self.box
        for box in self.boxes.level(self._top + y - 1):
            start, size = box.columns.start, len(box.columns)
            label = _EDGE + shorten(box.node.name, size - 1) if size > 3 else _EDGE
            segments += (
                Segment(" " * (start - column), base),
                Segment(set_cell_size(label, size), self._style(box, cursor)),
            )
            column = start + size
        if self._top + y == 2 and not self.boxes.zoom and self.flame and self.flame.root.weight:
            # The root has no time of its own, so the rest is calls too narrow to draw.
            room = width - column
            rest = (_SMALL if room > len(_SMALL) else "").center(room, "░")
            segments.append(Segment(rest, base + palette_of(self).tones[Tone.DIM]))
        return Strip(segments).adjust_cell_length(width, base)

    def _title(self, base: Style, width: int) -> Strip:
        assert self.flame is not None
        palette = palette_of(self)
        legend = (
            []
            if self.app.no_color
            else [Segment(f" {name} ", _fill(tone, 4, 1)) for tone, name in self._legend]
        )
        notes = (
            Cell(self.flame.note and f" {self.flame.note} ", Tone.HOT),
            Cell(" zoomed" * bool(self._zooms), Tone.WARM),
        )
        rest = palette.strip(notes, base + palette.titles, width)
        return Strip([*legend, *rest]).adjust_cell_length(width, base)

    def _style(self, box: Box, cursor: Box | None) -> Style:
        assert self.flame is not None
        node = box.node
        is_match = self.flame.is_match and box.parent and self.flame.is_match(node.name)
        if self.app.no_color:
            palette = palette_of(self)
            return (
                palette.cursor if box is cursor else palette.titles if is_match else palette.tones[node.tone]
            )
        if box is cursor:
            return _CURSOR
        return (
            _MATCH
            if is_match
            else _fill(node.tone, round(1 + 3 * node.strength), crc32(node.name.encode()) % 3)
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # With no zoom of its own to undo, Esc belongs to the screen.
        return action != "zoom_out" or bool(self._zooms)

    def action_climb(self, levels: int) -> None:
        if self.boxes and (box := self.box):
            trail = box.trail
            for _ in range(levels):
                self.boxes.level(len(trail) + 1)
                if not box.children:
                    break
                box = box.children[0]
                trail += (box.place,)
            self._move_to(trail[: max(len(trail) + min(levels, 0), 0)])

    def action_sidestep(self, step: int) -> None:
        if self.boxes and (box := self.box):
            level = self.boxes.level(len(box.trail))
            self._move_to(level[max(min(level.index(box) + step, len(level) - 1), 0)].trail)

    def action_zoom_in(self) -> None:
        if self.boxes and self._trail != self.boxes.zoom:
            self._zooms.append(self._trail)
            self._top = max(len(self._trail) - self.size.height // 4, 0)
            self._move_to(self._trail)

    def action_zoom_out(self) -> None:
        self._zooms.pop()
        self._top = 0
        self._move_to(self.box.trail if self.box else ())

    def on_click(self, event: events.Click) -> None:
        box = self.boxes.box_at(self._top + event.y - 1, event.x) if self.boxes and event.y else None
        if box and box is self.box:
            self.action_zoom_in()
        elif box:
            self._move_to(box.trail)

    def on_mouse_scroll_down(self) -> None:
        if self.boxes and self.boxes.level(self._top + self.size.height - 1):
            self._top += 2
            self.refresh()

    def on_mouse_scroll_up(self) -> None:
        self._top = max(self._top - 2, 0)
        self.refresh()

    def on_resize(self) -> None:
        self._settle()

    def _settle(self) -> None:
        """Zooms in if that is what it takes to show the cursor's box."""
        if self.box and self.box.trail != self._trail:
            self._zooms.append(self._trail)
        self._move_to(self._trail)

    def _move_to(self, trail: tuple[int, ...]) -> None:
        self._trail = trail
        if self.size.height > 1:
            self._top = max(min(self._top, len(trail)), len(trail) - self.size.height + 2)
        self.refresh()
        self.post_message(CursorMoved())
