"""Code that a JIT compiler lists. It reuses addresses, and a list without times cannot say when."""

from collections.abc import Sequence

import numpy as np

from perftui.core.arrays import I32, I64, U64, Flags, spans
from perftui.core.binary import REUSED_SUFFIX, Symbol
from perftui.core.symbols.table import NameReader, named_symbol, run_starts

_FREE, _CONTESTED = -1, -2


class JitTable:
    """An address belongs to the last entry that holds it. A symbol's number is its place in the list.

    If an entry replaced code of another name, its samples may be that code's, and its name says so.
    """

    def __init__(self, start: U64, size: U64, names: NameReader) -> None:
        self._start, self._size, self._names = start, size, names
        end: U64 = np.maximum(start, start + size)
        # The edges cut memory into pieces that each entry holds wholly or not at all.
        edges: U64 = np.sort(np.concatenate([start, end]))
        self._edges: U64 = edges[run_starts(edges)]
        self._first: I64 = self._edges.searchsorted(start)
        self._last: I64 = self._edges.searchsorted(end)
        count = len(self._edges) + 1
        depth: I64 = np.cumsum(np.bincount(self._first, None, count) - np.bincount(self._last, None, count))
        is_alone: Flags = (self._last == self._first + 1) & (depth[self._first] == 1)
        self._owner = np.full(count, -1, np.int32)
        self._owner[self._first[is_alone]] = np.flatnonzero(is_alone)
        self._piece_name = np.full(count, _FREE, np.int32)
        self._in_doubt: set[int] = set()
        self._lay_in_order(np.flatnonzero(~is_alone & (end > start)))

    def __len__(self) -> int:
        return len(self._start)

    def uncontested(self) -> Flags:
        """The entries that share no address with one of another name."""
        contested = spans(self._piece_name == _CONTESTED)
        result: Flags = contested[self._first] == contested[self._last]
        return result

    def symbols_at(self, addresses: U64) -> I32:
        pieces: I64 = self._edges.searchsorted(addresses, "right") - 1
        return self._owner[pieces]

    def symbols(self, numbers: Sequence[int]) -> list[Symbol]:
        rows = np.asarray(numbers, np.int64)
        columns = self._names(rows), self._start[rows].tolist(), self._size[rows].tolist()
        return [
            symbol._replace(name=symbol.name + REUSED_SUFFIX) if number in self._in_doubt else symbol
            for number, symbol in zip(numbers, map(named_symbol, *columns, strict=True), strict=True)
        ]

    def _lay_in_order(self, rows: I64) -> None:
        numbers: dict[bytes, int] = {}
        columns = rows.tolist(), self._first[rows].tolist(), self._last[rows].tolist(), self._names(rows)
        for row, first, last, name in zip(*columns, strict=True):
            number = numbers.setdefault(name, len(numbers))
            pieces = self._piece_name[first:last]
            pieces[pieces == _FREE] = number
            if (differs := pieces != number).any():
                pieces[differs] = _CONTESTED
                self._in_doubt.add(row)
            self._owner[first:last] = row
