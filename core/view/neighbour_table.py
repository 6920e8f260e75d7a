"""A function's direct callers, or its direct callees, with their shares of the total."""

from perftui.core.analysis.call_graph import CallGraph
from perftui.core.analysis.query import Order
from perftui.core.view.cells import Cell, Column, ColumnKind, percent_cell
from perftui.core.view.fitting import shorten
from perftui.core.view.table import Item, Subject, Table
from perftui.core.view.tones import frame_tones


class NeighbourTable(Table):
    heading = ()

    def __init__(self, graph: CallGraph, subject: Subject, side: Order) -> None:
        self._graph = graph
        self._neighbours = graph.neighbours(subject.function, side)
        title = "Callers" if side is Order.CALLER else "Callees"
        if subject.name:
            title += f" of {shorten(subject.name, 60)}"
        self.columns = [Column("Share", ColumnKind.FIGURE, 7), Column(title, ColumnKind.NAME, 120)]

    def __len__(self) -> int:
        return len(self._neighbours)

    def items(self, start: int, stop: int) -> list[Item]:
        graph = self._graph
        names, tones = graph.trees.labels.names, frame_tones(graph.profile)
        return [
            _NeighbourItem(
                [percent_cell(period, graph.total), Cell(names[frame], tones[frame])],
                Subject(graph.profile).at(frame),
            )
            for frame, period in self._neighbours[start:stop]
        ]


class _NeighbourItem(Item):
    __slots__ = ("_subject",)

    def __init__(self, cells: list[Cell], subject: Subject) -> None:
        super().__init__(cells)
        self._subject = subject

    @property
    def subject(self) -> Subject:
        return self._subject
