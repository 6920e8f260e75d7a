"""The whole program's calls as one tree, top-down or bottom-up, with Total and Self on every row."""

from collections.abc import Sequence

import numpy as np

from perftui.core.analysis.call_graph import CallGraph
from perftui.core.analysis.call_tree import CallNode
from perftui.core.analysis.query import Order
from perftui.core.view.cells import Cell, Column, ColumnKind, percent_cell
from perftui.core.view.heading import heading
from perftui.core.view.table import Item, Subject, Table
from perftui.core.view.tones import frame_tones


class _TreeTable(Table):
    is_nested = True

    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        profile, query = graph.profile, graph.histogram.query
        self.least = query.tree.least(graph.total, graph.total)
        self._names = graph.trees.labels.names
        self._tones = frame_tones(profile)
        event = query.order_by_event
        self.heading = heading(
            profile, query.events[event : event + 1], graph.histogram.totals[event : event + 1]
        )
        dso_width = max(
            len(name) for name in ("Shared Object", *(binary.name for binary in profile.binaries))
        )
        self.columns = [
            Column("Total", ColumnKind.FIGURE, 8),
            Column("Self", ColumnKind.FIGURE, 8),
            Column("Shared Object", ColumnKind.LABEL, dso_width),
            Column("Symbol", ColumnKind.NAME, 120),
        ]

    def cells(self, frame: int, period: int, self_period: int) -> list[Cell]:
        total, tone = self.graph.total, self._tones[frame]
        dso = Subject(self.graph.profile).at(frame).dso
        return [
            percent_cell(period, total),
            percent_cell(self_period, total),
            Cell(dso, tone),
            Cell(self._names[frame], tone),
        ]


class _NodeItem(Item):
    """With a `leaf`, the item is one of that function's callers, and Self is the leaf's."""

    __slots__ = ("_leaf", "_node", "_table", "continues_chains")

    def __init__(self, table: _TreeTable, node: CallNode, leaf: int | None, *, is_top: bool = False) -> None:
        self_period = node.self_period if leaf is None else table.graph.self_period(node, leaf)
        super().__init__(table.cells(node.frame, node.period, self_period))
        self.continues_chains = not is_top
        self._table = table
        self._node = node
        self._leaf = leaf

    @property
    def subject(self) -> Subject:
        return Subject(self._table.graph.profile).at(self._node.frame)

    def make_children(self) -> list[Item]:
        return [_NodeItem(self._table, child, self._leaf) for child in self._node.children(self._table.least)]


class TopDownTable(_TreeTable):
    def __init__(self, graph: CallGraph) -> None:
        super().__init__(graph)
        self._root = graph.tree(Order.CALLER)
        self._tops = self._root.children(graph.total * graph.histogram.query.percent_limit / 100)

    def __len__(self) -> int:
        return len(self._tops)

    def items(self, start: int, stop: int) -> list[Item]:
        return [_NodeItem(self, node, None, is_top=True) for node in self._tops[start:stop]]

    def find(self, subject: Subject) -> int:
        return (self._places(subject) or [0])[0]

    def trail(self, subject: Subject) -> Sequence[int]:
        return self._places(subject)[1:]

    def _places(self, subject: Subject) -> list[int]:
        trail = self.graph.trail_to(subject.function, self._root, self.least)
        return trail if trail and trail[0] < len(self) else []


class BottomUpTable(_TreeTable):
    """Every function, by Self. Each opens into its callers, with the parts of its Total and Self that they cause."""

    def __init__(self, graph: CallGraph) -> None:
        super().__init__(graph)
        functions = graph.functions
        order = np.lexsort((functions.frame, -functions.period, -functions.self_period))
        self._order = order[
            functions.period[order] >= graph.total * graph.histogram.query.percent_limit / 100
        ]

    def __len__(self) -> int:
        return len(self._order)

    def items(self, start: int, stop: int) -> list[Item]:
        rows = (column[self._order[start:stop]].tolist() for column in self.graph.functions)
        return [_FunctionItem(self, *row) for row in zip(*rows, strict=True)]

    def find(self, subject: Subject) -> int:
        functions = self.graph.profile.frames.function[self.graph.functions.frame[self._order]]
        return int((functions == subject.function).argmax()) if len(functions) else 0


class _FunctionItem(Item):
    __slots__ = ("_is_heavy", "_subject", "_table")

    def __init__(self, table: _TreeTable, frame: int, period: int, self_period: int) -> None:
        super().__init__(table.cells(frame, period, self_period))
        self._table = table
        self._subject = Subject(table.graph.profile).at(frame)
        self._is_heavy = period >= table.least

    @property
    def subject(self) -> Subject:
        return self._subject

    @property
    def may_open(self) -> bool:
        return self._is_heavy

    def make_children(self) -> list[Item]:
        table, function = self._table, self._subject.function
        return [
            _NodeItem(table, node, function)
            for node in table.graph.callers_tree(function).children(table.least)
        ]
