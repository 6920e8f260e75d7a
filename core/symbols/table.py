"""Symbol tables as columns. A name is read, chosen among aliases and demangled only when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from perftui.core.arrays import I32, I64, U8, U64, Array, Flags, spans
from perftui.core.binary import Symbol
from perftui.core.printable import printable
from perftui.core.symbols.names import shown_name

# Among aliases, a higher rank wins.
WEAK, LOCAL, GLOBAL = 0, 1, 2
_SIZED = 4

type NameReader = Callable[[I64], list[bytes]]


class SymbolTable(Protocol):
    def __len__(self) -> int: ...

    def symbols_at(self, addresses: U64) -> I32: ...

    def symbols(self, numbers: Sequence[int]) -> list[Symbol]: ...


@dataclass(frozen=True, slots=True)
class Entries:
    """The symbols of one list, in its order."""

    start: U64
    size: U64
    limit: U64  # an entry without a size reaches to the next one, but no further than this
    rank: U8
    names: NameReader  # of the given rows

    def starting_at(self, address: int) -> Entries:
        rows = np.flatnonzero(self.start == address)
        columns = self.start[rows], self.size[rows], self.limit[rows], self.rank[rows]
        return Entries(*columns, lambda wanted: self.names(rows[wanted]))


class Ranges:
    """Address ranges, sorted by start, that may nest or overlap."""

    def __init__(self, start: U64, end: U64) -> None:
        self.start = start
        self.end = end
        self._reach = np.maximum.accumulate(end)

    def innermost(self, addresses: U64) -> I32:
        """The last range to start before each address if it holds it, else the first that does, or -1."""
        if not len(self.start):
            return np.full(len(addresses), -1, np.int32)
        last: I64 = self.start.searchsorted(addresses, "right") - 1
        first: I64 = self._reach.searchsorted(addresses, "right")
        holder: I64 = np.where(addresses < self.end[last], last, first)
        holder[first > last] = -1
        return holder.astype(np.int32)


class AliasedTable:
    """The table of a linked program. Entries with one start are aliases, and make one symbol."""

    def __init__(self, lists: Sequence[Entries]) -> None:
        self._lists = lists
        self._list_starts = spans(np.array([len(entries.start) for entries in lists], np.int64))
        start = _joined([entries.start for entries in lists], np.uint64)
        size = _joined([entries.size for entries in lists], np.uint64)
        limit = _joined([entries.limit for entries in lists], np.uint64)
        self._rank = _joined([entries.rank for entries in lists], np.uint8)
        self._rank[size > 0] |= _SIZED
        self._order: I64 = np.argsort(start)
        start = start[self._order]
        first: I64 = np.flatnonzero(run_starts(start))
        self._bounds: I64 = np.append(first, len(start))
        start = start[first]
        size = np.maximum.reduceat(size[self._order], first)
        limit = limit[self._order[first]]
        following: U64 = np.append(start[1:], limit[-1:])
        filled: U64 = np.minimum(following, limit)
        end: U64 = np.where(size > 0, start + size, filled)
        self._ranges = Ranges(start, np.maximum(start, end))

    def __len__(self) -> int:
        return len(self._ranges.start)

    def symbols_at(self, addresses: U64) -> I32:
        return self._ranges.innermost(addresses)

    def symbols(self, numbers: Sequence[int]) -> list[Symbol]:
        wanted = np.asarray(numbers, np.int64)
        counts = self._bounds[wanted + 1] - self._bounds[wanted]
        edges = spans(counts)
        rows = self._order[np.repeat(self._bounds[wanted] - edges[:-1], counts) + np.arange(edges[-1])]
        rows = rows[np.lexsort((rows, np.repeat(np.arange(len(wanted)), counts)))]
        owners = self._list_starts.searchsorted(rows, "right") - 1
        names = self._names(rows, owners)
        # perf fills in sizes before it compares aliases, and so gives one to the last alias of each list.
        is_last = np.append(owners[1:] != owners[:-1], True)[: len(rows)]
        is_last[edges[1:] - 1] = True
        ranks = (self._rank[rows] | is_last * np.uint8(_SIZED)).tolist()
        starts, ends = self._ranges.start[wanted].tolist(), self._ranges.end[wanted].tolist()
        return [
            _best_alias(names[first:last], ranks[first:last], start, end - start)
            for first, last, start, end in zip(edges.tolist(), edges[1:].tolist(), starts, ends, strict=False)
        ]

    def _names(self, rows: I64, owners: I64) -> list[bytes]:
        names = np.empty(len(rows), object)
        for number, entries in enumerate(self._lists):
            mine = owners == number
            names[mine] = np.array(entries.names(rows[mine] - self._list_starts[number]), object)
        return list(names)


def _joined[T: np.generic](columns: list[Array[T]], kind: type[T]) -> Array[T]:
    return np.concatenate([np.empty(0, kind), *columns])


def run_starts(values: U64) -> Flags:
    """Marks each value that differs from the one before it."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def named_symbol(raw_name: bytes, start: int, size: int) -> Symbol:
    # A name is empty when its file has changed since it was opened.
    linkage_name = printable(raw_name) or f"{start:#018x}"
    return Symbol(shown_name(linkage_name), linkage_name, start, size)


def _best_alias(names: list[bytes], ranks: list[int], start: int, size: int) -> Symbol:
    if len(names) == 1:
        return named_symbol(names[0], start, size)
    best = max(ranks)
    rivals = dict.fromkeys(name for name, rank in zip(names, ranks, strict=True) if rank == best)
    return max((named_symbol(name, start, size) for name in rivals), key=_merit)


def _merit(symbol: Symbol) -> tuple[int, int, bool]:
    name = symbol.name
    return len(name.lstrip("_")) - len(name), len(name), not name.startswith(("SyS", "compat_SyS"))
