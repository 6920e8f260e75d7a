"""A timeline as lines of bars: one for everything, then one for each lane."""

from collections.abc import Container, Iterator
from itertools import groupby

import numpy as np
from rich.cells import set_cell_size

from perftui.core.analysis.timeline import Lanes, Timeline
from perftui.core.view.cells import Cell, Tone, percent_cell
from perftui.core.view.fitting import clip

_SHARE_WIDTH = 8
_BARS = " ▁▂▃▄▅▆▇█"


def label_width(width: int) -> int:
    """The columns before the first slot."""
    return max(min(width // 3, 34), _SHARE_WIDTH + 8)


class TimelineLines:
    def __init__(self, timeline: Timeline, margin: int) -> None:
        self.margin = margin
        self.timeline = timeline
        self._all = timeline.counts.sum(axis=0)
        self._lane_peak = int(timeline.counts.max(initial=1))
        self._total = int(timeline.periods.sum())

    def __len__(self) -> int:
        return 1 + len(self.timeline.ids)

    def label(self, line: int) -> str:
        if line == 0:
            return "all"
        label = self.timeline.labels[line - 1]
        return f"CPU {label}" if self.timeline.kind is Lanes.CPUS else label

    def cells(self, line: int, chosen: Container[int] | None = None, cursor: int = -1) -> list[Cell]:
        """Lanes share one scale, so that they can be compared. Slots that are not `chosen` are dimmed."""
        counts = self.timeline.counts[line - 1] if line else self._all
        peak = self._lane_peak if line else max(int(self._all.max()), 1)
        # Rounded up: a slot with any sample at all is never blank.
        bars = [
            _BARS[height]
            for height in np.ceil(counts * ((len(_BARS) - 1) / peak) - 1e-9).astype(int).tolist()
        ]
        share = percent_cell(self.timeline.periods[line - 1] if line else self._total, self._total)
        width = self.margin - _SHARE_WIDTH - 1
        cells = [
            Cell(f"{share.text:>7} ", Tone.DIM),
            Cell(set_cell_size(clip(self.label(line), width), width + 1)),
        ]

        def tone(slot: int) -> Tone:
            if slot == cursor:
                return Tone.MARK
            return Tone.LIBRARY if chosen is None else Tone.WARM if slot in chosen else Tone.DIM

        runs = groupby(range(len(bars)), tone)
        return cells + [Cell("".join(bars[slot] for slot in slots), tone) for tone, slots in runs]

    def seconds(self, time: int) -> str:
        """Since the first sample."""
        edges = self.timeline.edges
        return f"{(time - edges[0]) / 1e9:.{3 if edges[-1] - edges[0] > 50_000_000 else 6}f}s"

    def axis(self) -> str:
        step, edges = 16, self.timeline.edges
        ticks = "".join(
            f"▏{self.seconds(edges[slot])}".ljust(step) for slot in range(0, len(edges) - step // 2, step)
        )
        return ("  Share " + ("CPU" if self.timeline.kind is Lanes.CPUS else "Thread")).ljust(
            self.margin
        ) + ticks

    def lines(self) -> Iterator[str]:
        yield self.axis().rstrip()
        for line in range(len(self)):
            yield "".join(cell.text for cell in self.cells(line)).rstrip()
