"""A comparison as a Table."""

from collections.abc import Callable, Sequence

import numpy as np

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.ranking import Ranking, ranked_rows
from perftui.core.arrays import I32
from perftui.core.view.cells import Cell
from perftui.core.view.diff.columns import DiffLayout, diff_fields
from perftui.core.view.diff.heading import event_line, total_lines
from perftui.core.view.table import Item, Subject, Table

type TreeOfRow = Callable[[int], Sequence[Item]]


def row_subject(comparison: Comparison, row: int) -> Subject:
    """Only what the sort keys pin down."""
    tally, entry, sort = comparison.tallies[comparison.run[row]], comparison.entry[row], comparison.query.sort
    threads, thread = tally.profile.threads, tally.profile.traces.thread[tally.trace[entry]]
    has_tid = "pid" in sort or "tid" in sort
    return Subject(
        tally.profile,
        frame=int(tally.frame[entry]) if comparison.is_by_function else -1,
        dso=comparison.texts("dso")[row] if comparison.is_by_function or "dso" in sort else "",
        comm=threads.comm[thread] if has_tid or "comm" in sort else "",
        tid=int(threads.tid[thread]) if has_tid else -1,
    )


class RowItem(Item):
    __slots__ = ("_comparison", "_tree_of", "row")

    def __init__(
        self, cells: Sequence[Cell], comparison: Comparison, row: int, tree_of: TreeOfRow | None = None
    ) -> None:
        super().__init__(cells)
        self.row = row
        self._comparison = comparison
        self._tree_of = tree_of

    @property
    def subject(self) -> Subject:
        return row_subject(self._comparison, self.row)

    def make_children(self) -> Sequence[Item]:
        return self._tree_of(self.row) if self._tree_of else ()


class RowsTable(Table):
    """Each item is about one row of a comparison."""

    def __init__(self, comparison: Comparison, rows: I32) -> None:
        self.comparison = comparison
        self.rows = rows
        self.heading = [event_line(comparison), *total_lines(comparison)]

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, subject: Subject) -> int:
        """By name if the subject is of another load of the recordings."""
        comparison = self.comparison
        score = np.zeros(len(comparison), np.int8)
        if subject.frame >= 0 and comparison.is_by_function:
            score += comparison.pairs() == comparison.pairing.pair_of(subject.profile, subject.function)
            score += 4 * np.array([text[4:] == subject.name for text in comparison.texts("symbol")], np.bool)
        for key, wanted in (("dso", comparison.pairing.dsos.get(subject.dso)), ("comm", subject.comm)):
            if wanted and key in comparison.query.sort:
                score += np.array([text == wanted for text in comparison.texts(key)], np.bool)
        is_found = len(self) and (
            subject.frame < 0 or not comparison.is_by_function or score[self.rows].max() >= 4
        )
        return int(score[self.rows].argmax()) if is_found else 0


class DiffTable(RowsTable):
    def __init__(
        self, comparison: Comparison, ranking: Ranking, layout: DiffLayout, tree_of: TreeOfRow | None = None
    ) -> None:
        super().__init__(comparison, ranked_rows(comparison, ranking))
        self._fields = diff_fields(comparison, ranking, layout)
        self._tree_of = tree_of
        self.columns = [field.column for field in self._fields]

    def items(self, start: int, stop: int) -> list[Item]:
        return [
            RowItem([field.cell(row) for field in self._fields], self.comparison, row, self._tree_of)
            for row in self.rows[start:stop].tolist()
        ]
