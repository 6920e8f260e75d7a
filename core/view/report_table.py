"""A histogram as a Table, with a call tree under each entry."""

from collections.abc import Sequence

import numpy as np

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import TreeStyle
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.arrays import I32
from perftui.core.progress import Progress, no_progress
from perftui.core.view.call_items import TreeContext, call_items
from perftui.core.view.cells import Cell
from perftui.core.view.heading import heading
from perftui.core.view.report_columns import Layout, report_fields
from perftui.core.view.table import Item, Subject, Table
from perftui.core.view.tones import frame_tones

# The sort keys that pin a row to one function, most telling first.
_FUNCTION_KEYS = ("symbol", "symoff", "symbol_from", "symbol_to")


def entry_subject(histogram: Histogram, entry: int, keys: Sequence[str] = ()) -> Subject:
    """Only what the sort keys pin down: a row of `-s comm` is about no function."""
    profile, sort = histogram.profile, keys or histogram.query.sort
    thread = profile.traces.thread[histogram.trace[entry]]
    has_tid = "pid" in sort or "tid" in sort
    subject = Subject(
        profile,
        comm=profile.threads.comm[thread] if has_tid or "comm" in sort else "",
        tid=int(profile.threads.tid[thread]) if has_tid else -1,
    )
    for key in (*_FUNCTION_KEYS, "dso", "dso_to", "dso_from"):
        if key in sort:
            subject = subject.at(int(_key_frames(histogram, key, np.array([entry], np.int32))[0]))
            return subject if key in _FUNCTION_KEYS else subject._replace(frame=-1)
    return subject


def _key_frames(histogram: Histogram, key: str, entries: I32) -> I32:
    frames = KEYS[key].frames
    assert frames is not None
    return frames(histogram.profile, histogram.rows_for(key, entries))


class ReportTable(Table):
    def __init__(
        self, histogram: Histogram, layout: Layout | None = None, progress: Progress = no_progress
    ) -> None:
        self.histogram = histogram
        query = histogram.query
        self._fields = report_fields(histogram, layout or Layout(), progress)
        self.columns = [field.column for field in self._fields]
        self.heading = heading(histogram.profile, query.events, histogram.totals)
        self._total = histogram.totals[query.order_by_event].period
        style = query.tree.style
        least = query.tree.least(self._total, 0)
        weights = histogram.children_period[query.order_by_event]
        has_trees = histogram.has_trees and style is not TreeStyle.NONE
        self._names = histogram.labels.names if has_trees else []
        self._has_tree = (weights >= least) & (weights > 0) & has_trees

    def __len__(self) -> int:
        return len(self.histogram.order)

    def items(self, start: int, stop: int) -> list[Item]:
        entries = self.histogram.order[start:stop]
        cells = zip(*(field.cells(entries) for field in self._fields), strict=True)
        return [_EntryItem(mine, self, entry) for mine, entry in zip(cells, entries.tolist(), strict=True)]

    def find(self, subject: Subject) -> int:
        histogram = self.histogram
        profile, entries, sort = histogram.profile, histogram.order, histogram.query.sort
        if subject.profile is not profile or not len(entries):
            return 0
        score = np.zeros(len(entries), np.int8)
        key = next((key for key in _FUNCTION_KEYS if key in sort), None)
        if key and subject.frame >= 0:
            same = profile.frames.function[_key_frames(histogram, key, entries)] == subject.function
            if not same.any():
                return 0
            score += 4 * same
        for key, text in (("dso", subject.dso), ("comm", subject.comm)):
            if text and key in sort:
                score += np.array([mine == text for mine in histogram.texts(key)])[entries]
        score += profile.threads.tid[profile.traces.thread[histogram.trace[entries]]] == subject.tid
        return int(score.argmax())

    def has_tree(self, entry: int) -> bool:
        return bool(self._has_tree[entry])

    def tree_items(self, entry: int) -> list[Item]:
        if not self._has_tree[entry]:
            return []
        histogram = self.histogram
        subject, tones = entry_subject(histogram, entry), frame_tones(histogram.profile)
        context = TreeContext(histogram.query.tree, self._total, subject, self._names, tones)
        return call_items(histogram.tree(entry), context)


class _EntryItem(Item):
    __slots__ = ("_entry", "_table")

    def __init__(self, cells: Sequence[Cell], table: ReportTable, entry: int) -> None:
        super().__init__(cells)
        self._table = table
        self._entry = entry

    @property
    def subject(self) -> Subject:
        return entry_subject(self._table.histogram, self._entry)

    @property
    def may_open(self) -> bool:
        return self._table.has_tree(self._entry)

    def make_children(self) -> list[Item]:
        return self._table.tree_items(self._entry)
