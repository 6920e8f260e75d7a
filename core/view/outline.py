"""A Table with some of its rows open, as a numbered list of lines."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from perftui.core.progress import Phase, Progress, no_progress
from perftui.core.view.table import Item, Table

# The characters of `Row.guides`, one for each level of indentation.
FORK, LAST_FORK, PASSING, BLANK = "├└│ "
_CONTINUED = {FORK: PASSING, LAST_FORK: BLANK}
_BATCH = 128
_ROWS_A_REPORT = 512


class Row(NamedTuple):
    item: Item
    guides: str = ""
    depth: int = 0  # counts the links of straight chains too, which take no indentation


def descend(row: Row, children_of: Callable[[Item], Sequence[Item]]) -> Iterator[Row]:
    """The rows under a row, top to bottom. It does not recurse, because stacks can be very deep."""
    pending = [row]
    while pending:
        parent = pending.pop()
        if parent is not row:
            yield parent
        if children := children_of(parent.item):
            last = parent.guides[-1:]
            guides, depth = parent.guides[:-1] + _CONTINUED.get(last, last), parent.depth + 1
            is_link = len(children) == 1 and parent.item.continues_chains
            pending.append(Row(children[-1], guides if is_link else guides + LAST_FORK, depth))
            pending += [Row(child, guides + FORK, depth) for child in reversed(children[:-1])]


def all_rows(table: Table) -> Iterator[Row]:
    """Every row, with everything open. Nothing is kept, so memory stays flat however long the output is."""
    for start in range(0, len(table), batch := 16 * _BATCH):
        for item in table.items(start, start + batch):
            yield (row := Row(item))
            if item.can_open:
                yield from descend(row, lambda item: item.make_children())


def _shown_children(item: Item) -> Sequence[Item]:
    return item.children if item.is_open else ()


def _open_children(item: Item) -> Sequence[Item]:
    item.is_open = item.can_open
    return _shown_children(item)


class Outline:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._batches: dict[int, Sequence[Item]] = {}
        self._under: dict[int, list[Row]] = {}  # the rows under each open top-level item
        self._index()

    def __len__(self) -> int:
        return len(self.table) + self._rows_before[-1]

    def __getitem__(self, line: int) -> Row:
        if not 0 <= line < len(self):
            raise IndexError(line)
        top, below = self._locate(line)
        return self._under[top][below - 1] if below else Row(self._top_item(top))

    def __iter__(self) -> Iterator[Row]:
        for top in range(len(self.table)):
            yield Row(self._top_item(top))
            yield from self._under.get(top, ())

    def line_of(self, top: int) -> int:
        """The line of a top-level item."""
        return top + self._rows_before[bisect_right(self._open_tops, top - 1)]

    def top_of(self, line: int) -> int:
        """The top-level item that a line is, or is under."""
        return self._locate(line)[0]

    def parent_of(self, line: int) -> int:
        """The line of the row's parent; for a top-level row, its own."""
        top, below = self._locate(line)
        if not below:
            return line
        rows, above = self._under[top], below - 1
        while above and rows[above - 1].depth >= rows[below - 1].depth:
            above -= 1
        return line - below + above

    def open(self, line: int) -> None:
        """Opens a row, and a straight chain under it down to the next fork."""
        item = self[line].item
        while len(children := _open_children(item)) == 1:
            item = children[0]
        self._refresh(line)

    def close(self, line: int) -> None:
        self[line].item.is_open = False
        self._refresh(line)

    def open_first_path(self, line: int) -> int:
        """Opens the first child of each level down to the end, and returns the line reached."""
        item, depth = self[line].item, 0
        while children := _open_children(item):
            item, depth = children[0], depth + 1
        self._refresh(line)
        return line + depth

    def open_trail(self, line: int, trail: Sequence[int]) -> int:
        """Opens a closed row along the given children, and returns the line of the last."""
        item = self[line].item
        for child in trail:
            item = _open_children(item)[child]
        self._refresh(line)
        return line + sum(child + 1 for child in trail)

    def close_tree(self, line: int) -> None:
        """Closes a row and everything under it."""
        for row in [self[line], *descend(self[line], _shown_children)]:
            row.item.is_open = False
        self._refresh(line)

    def with_trees_open(self, line: int | None, progress: Progress = no_progress) -> Outline:
        """A new outline in which the top-level item around a line is open to its ends, or every item is.

        It shares no changed item with this one, so it can be made in the background and can be cancelled.
        """
        tops = range(len(self.table)) if line is None else range(self.top_of(line), self.top_of(line) + 1)
        opened = Outline(self.table)
        if line is not None:
            opened._batches = self._batches.copy()
            opened._under = self._under.copy()
            items = list(opened._batches[tops[0] // _BATCH])
            items[tops[0] % _BATCH] = self.table.items(tops[0], tops[0] + 1)[0]
            opened._batches[tops[0] // _BATCH] = items
        for done, top in enumerate(tops):
            if done % _ROWS_A_REPORT == 0:
                progress(Phase.RESORTING, done, len(tops))
            rows = []
            for row in descend(Row(opened._top_item(top)), _open_children):
                rows.append(row)
                if len(rows) % _ROWS_A_REPORT == 0:
                    progress(Phase.RESORTING, done, len(tops))
            if rows:
                opened._under[top] = rows
        opened._index()
        return opened

    def _top_item(self, top: int) -> Item:
        batch, place = divmod(top, _BATCH)
        if batch not in self._batches:
            self._batches[batch] = self.table.items(batch * _BATCH, (batch + 1) * _BATCH)
        return self._batches[batch][place]

    def _locate(self, line: int) -> tuple[int, int]:
        """The top-level item of a line, and how many lines below it the line is."""
        opened = bisect_right(self._open_lines, line)
        if opened:
            top, below = self._open_tops[opened - 1], line - self._open_lines[opened - 1]
            if below <= len(self._under[top]):
                return top, below
        return line - self._rows_before[opened], 0

    def _refresh(self, line: int) -> None:
        """Replaces the rows under a line."""
        row = self[line]
        top, below = self._locate(line)
        rows, end = self._under.pop(top, []), below
        while end < len(rows) and rows[end].depth > row.depth:
            end += 1
        if rows := [*rows[:below], *descend(row, _shown_children), *rows[end:]]:
            self._under[top] = rows
        self._index()

    def _index(self) -> None:
        self._open_tops = sorted(self._under)
        self._rows_before = [0, *accumulate(len(self._under[top]) for top in self._open_tops)]
        self._open_lines = [
            top + before for top, before in zip(self._open_tops, self._rows_before, strict=False)
        ]
