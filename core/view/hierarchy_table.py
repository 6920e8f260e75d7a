"""perf's --hierarchy: a level for each sort key, such as command, then shared object, then symbol."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.arrays import I32, I64, group, sum_by
from perftui.core.view.cells import Cell, Column, ColumnKind
from perftui.core.view.report_columns import (
    FIGURE_FIELDS,
    Field,
    Layout,
    field_names,
    figure_field,
    key_field,
)
from perftui.core.view.report_table import ReportTable, entry_subject
from perftui.core.view.table import Item, Subject, Table


class _Level(NamedTuple):
    """The groups of entries that agree on the sort keys down to one level."""

    of_entry: I32
    entry: I32  # one of each group
    order: I32  # the groups to show, heaviest first
    figures: Sequence[Field]  # by group
    label: Field  # by entry


class HierarchyTable(Table):
    """The histogram must be of Self alone, which is what adds up from level to level."""

    is_nested = True
    shifts_rows = True

    def __init__(self, histogram: Histogram, layout: Layout) -> None:
        self.histogram = histogram
        self.flat = ReportTable(histogram, layout)
        self.heading = self.flat.heading
        query, everything = histogram.query, np.arange(len(histogram))
        figures = [name for name in field_names(query, layout) if name in FIGURE_FIELDS]
        self._levels: list[_Level] = []
        groups: I32 = np.zeros(len(histogram), np.int32)
        for key in query.sort:
            groups, first = group(
                groups, KEYS[key].identify(histogram.profile, query, histogram.rows_for(key, everything))
            )
            merge = partial(_merged, groups, len(first))
            period = merge(histogram.period)[query.order_by_event]
            order = np.lexsort((histogram.ranks(key)[first], -period)).astype(np.int32)
            order = order[
                period[order] >= histogram.totals[query.order_by_event].period * query.percent_limit / 100
            ]
            fields = [figure_field(histogram, name, merge) for name in figures]
            self._levels.append(_Level(groups, first, order, fields, key_field(histogram, key)))
        title = " / ".join(KEYS[key].title.strip() for key in query.sort)
        width = max(
            len(title),
            *(level.label.column.width + 2 * depth + 2 for depth, level in enumerate(self._levels)),
        )
        self.columns = [
            *(field.column for field in self._levels[0].figures),
            Column(title, ColumnKind.NAME, width),
        ]

    def __len__(self) -> int:
        return len(self._levels[0].order)

    def items(self, start: int, stop: int) -> list[Item]:
        return self._items(0, self._levels[0].order[start:stop])

    def find(self, subject: Subject) -> int:
        return (self._places(subject) or [0])[0]

    def trail(self, subject: Subject) -> Sequence[int]:
        return self._places(subject)[1:]

    def children(self, depth: int, entry: int) -> list[Item]:
        if depth + 1 == len(self._levels):
            return self.flat.tree_items(entry)
        return self._items(depth + 1, self._groups(depth + 1, entry))

    def may_open(self, depth: int, entry: int) -> bool:
        return depth + 1 < len(self._levels) or self.flat.has_tree(entry)

    def _groups(self, depth: int, entry: int) -> I32:
        """Those of a level that share the entry's group of the level above."""
        level = self._levels[depth]
        if depth == 0:
            return level.order
        above = self._levels[depth - 1].of_entry
        return np.extract(above[level.entry[level.order]] == above[entry], level.order)

    def _items(self, depth: int, groups: I32) -> list[Item]:
        level = self._levels[depth]
        entries = level.entry[groups]
        rows = zip(*(field.cells(groups) for field in level.figures), level.label.cells(entries), strict=True)
        return [
            _GroupItem(cells, self, depth, entry) for cells, entry in zip(rows, entries.tolist(), strict=True)
        ]

    def _places(self, subject: Subject) -> list[int]:
        places: list[int] = []
        if len(self.flat) and subject.frame >= 0:
            entry = int(self.histogram.order[self.flat.find(subject)])
            if entry_subject(self.histogram, entry).function == subject.function:
                for depth, level in enumerate(self._levels):
                    places.append(int((self._groups(depth, entry) == level.of_entry[entry]).argmax()))
        return places


def _merged(groups: I32, count: int, weights: I64) -> I64:
    return np.array([sum_by(groups, of_event, count) for of_event in weights])


class _GroupItem(Item):
    __slots__ = ("_depth", "_entry", "_table")

    def __init__(self, cells: Sequence[Cell], table: HierarchyTable, depth: int, entry: int) -> None:
        super().__init__(cells)
        self._table = table
        self._depth = depth
        self._entry = entry

    @property
    def subject(self) -> Subject:
        histogram = self._table.histogram
        return entry_subject(histogram, self._entry, histogram.query.sort[: self._depth + 1])

    @property
    def may_open(self) -> bool:
        return self._table.may_open(self._depth, self._entry)

    def make_children(self) -> list[Item]:
        return self._table.children(self._depth, self._entry)
