"""The columns of numbers at the left of a listing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from perftui.core.analysis.annotation import Annotation, Cost
from perftui.core.analysis.annotation_costs import Weights
from perftui.core.analysis.ipc import Timing
from perftui.core.analysis.query import Figure
from perftui.core.arrays import I64
from perftui.core.view.cells import Cell, percent_cell
from perftui.core.view.listing_outline import LineKind, Outline
from perftui.core.view.listing_style import ListingStyle, Mode

_TITLES = {Figure.PERCENT: "Percent", Figure.PERIOD: "Period", Figure.COUNT: "Samples"}
_BLANK = Cell("")


@dataclass(frozen=True, slots=True)
class FigureColumn:
    title: str
    width: int
    cell: Callable[[int], Cell]  # of a row, not yet padded


class Figures:
    def __init__(self, annotation: Annotation, outline: Outline, style: ListingStyle) -> None:
        self._outline = outline
        self._style = style
        costs = annotation.costs
        wants_callees = style.callees
        if wants_callees is None:
            wants_callees = outline.mode is Mode.SOURCE or not any(cost.own.samples.any() for cost in costs)
        self.has_callees = wants_callees and any(cost.callees.samples.any() for cost in costs)
        self.weights: list[I64] = []  # for each event, by row: what its percentage is a share of
        self.bases: list[int] = []
        self.columns = [*self._cost_columns(cost) for cost in costs]
        if annotation.timing and outline.mode is not Mode.SOURCE and not style.classic:
            self.columns += self._timing_columns(annotation.timing)

    def hot_rows(self) -> list[int]:
        """The rows that cost anything, costliest first. Later events break ties."""
        rows = np.flatnonzero(np.any(self.weights, axis=0))
        return rows[np.lexsort([-weights[rows] for weights in reversed(self.weights)])].tolist()  # type: ignore[no-any-return]

    def _cost_columns(self, cost: Cost) -> Iterator[FigureColumn]:
        style, rows = self._style, (self._outline.row_of, len(self._outline.lines))
        whole, callees = cost.own.grouped(*rows), cost.callees.grouped(*rows)
        if self.has_callees:
            whole = Weights(whole.period + callees.period, whole.samples + callees.samples)
        self.weights.append(self._measure(whole))
        total = cost.total.samples if style.hits else cost.total.period
        self.bases.append(total if style.global_base else int(self.weights[-1].sum()))
        yield self._share_column(_TITLES[style.figure], whole, self.bases[-1])
        if self.has_callees:
            yield self._share_column("Callees", callees, self.bases[-1])

    def _measure(self, weights: Weights) -> I64:
        return weights.samples if self._style.hits else weights.period

    def _share_column(self, title: str, weights: Weights, base: int) -> FigureColumn:
        style, lines, parts = self._style, self._outline.lines, self._measure(weights)
        counts = {Figure.PERIOD: weights.period, Figure.COUNT: weights.samples}.get(style.figure)

        def cell(row: int) -> Cell:
            if not weights.samples[row] and not (style.classic and lines[row].kind is LineKind.INSTRUCTION):
                return _BLANK
            share = percent_cell(int(parts[row]), base)
            return Cell(share.text.removesuffix("%") if counts is None else str(counts[row]), share.tone)

        return FigureColumn(title, max(7, 0 if counts is None else len(str(counts.max()))), cell)

    def _timing_columns(self, timing: Timing) -> list[FigureColumn]:
        def ipc(number: int) -> str:
            return "" if np.isnan(timing.ipc[number]) else f"{timing.ipc[number]:.2f}"

        def cycles(number: int) -> str:
            extremes = f"({timing.min_cycles[number]}/{timing.max_cycles[number]})" * self._style.min_max
            return f"{timing.cycles[number]}{extremes}" if timing.cycles[number] else ""

        if self._style.min_max:
            return [self._by_instruction("IPC", 5, ipc), self._by_instruction("Cycle(min/max)", 18, cycles)]
        return [self._by_instruction("IPC", 5, ipc), self._by_instruction("Cycle", 5, cycles)]

    def _by_instruction(self, title: str, width: int, text: Callable[[int], str]) -> FigureColumn:
        def cell(row: int) -> Cell:
            kind, number, _ = self._outline.lines[row]
            return Cell(text(number)) if kind is LineKind.INSTRUCTION and number is not None else _BLANK

        return FigureColumn(title, width, cell)
