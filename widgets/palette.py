"""The colour of each tone, on dark and on light backgrounds."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from perftui.core.view.cells import Cell, Tone

# By tone: on dark, on light, and without colour.
_TONES = frozendict(
    {
        Tone.PLAIN: ("", "", ""),
        Tone.DIM: ("#808690", "#787e88", "dim"),
        Tone.WARM: ("#e5c07b", "#8a6100", ""),
        Tone.HOT: ("bold #ff6b6b", "bold #c01818", "bold"),
        Tone.KERNEL: ("#b394c9", "#7b549b", "dim italic"),
        Tone.LIBRARY: ("#86a5c3", "#42688f", "dim"),
        Tone.JIT: ("#7fc8b8", "#1b7565", ""),
        Tone.GROWTH: ("#ff6b6b", "#c01818", "bold"),
        Tone.MARK: ("reverse", "reverse", "bold not reverse underline"),
        Tone.SHRINK: ("#7ccf7c", "#1a7a1a", ""),
    }
)
_CURSOR = ("on #24476b", "on #b7d4f2", "reverse")
_RESTING_CURSOR = ("on #2a2e35", "on #d0d3d8", "underline")
_TITLES = ("bold on #242f38", "bold on #d0d0d0", "bold underline")


class Palette(NamedTuple):
    tones: frozendict[Tone, Style]
    cursor: Style
    resting_cursor: Style  # in a widget that does not have the focus
    titles: Style
    variant: int  # an index into triples of (on dark, on light, without colour)

    def strip(self, cells: Iterable[Cell], base: Style, width: int) -> Strip:
        segments = [Segment(text, base + self.tones[tone]) for text, tone in cells if text]
        return Strip(segments).adjust_cell_length(width, base)


def palette_of(widget: Widget) -> Palette:
    app = widget.app
    return _palette(2 if app.no_color else 0 if app.current_theme.dark else 1)


@cache
def _palette(variant: int) -> Palette:
    tones = frozendict({tone: Style.parse(styles[variant]) for tone, styles in _TONES.items()})
    cursor, resting, titles = (Style.parse(styles[variant]) for styles in (_CURSOR, _RESTING_CURSOR, _TITLES))
    return Palette(tones, cursor, resting, titles, variant)
