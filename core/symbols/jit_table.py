"""Code that a JIT compiler lists. It may reuse addresses, and then a list without times is ambiguous."""

from collections.abc import Sequence

import numpy as np

from perftui.core.arrays import I32, U64, Flags
from perftui.core.binary import Symbol
from perftui.core.symbols.table import NameReader, Ranges, named_symbol


class JitTable:
    """Names an address only if all the entries that hold it have the same name."""

    def __init__(self, start: U64, size: U64, names: NameReader) -> None:
        rows = np.flatnonzero(start + size > start)
        self._rows = rows[np.argsort(start[rows], kind="stable")]
        self._names = names
        start = start[self._rows]
        end = start + size[self._rows]
        self._ranges = Ranges(start, end)
        overlaps = np.zeros(len(start), np.bool)
        overlaps[1:] = start[1:] < np.maximum.accumulate(end)[:-1]
        overlaps[:-1] |= end[:-1] > start[1:]
        numbers: dict[bytes, int] = {}
        name = np.array([numbers.setdefault(n, len(numbers)) for n in names(self._rows[overlaps])], np.uint64)
        # Sums of 1, n and n squared over the overlapping entries that have started, and that have ended.
        powers = np.stack([np.ones_like(name), name, name * name])
        by_end = np.argsort(end[overlaps])
        self._starts, self._started = start[overlaps], _running_sums(powers)
        self._ends, self._ended = end[overlaps][by_end], _running_sums(powers[:, by_end])
        self.has_conflicts = not self.agrees(self._starts, self._starts + 1).all()

    def __len__(self) -> int:
        return len(self._rows)

    def agrees(self, start: U64, end: U64) -> Flags:
        """Whether the entries that touch each range all have one name."""
        count, total, squares = (
            self._started[:, self._starts.searchsorted(end)]
            - self._ended[:, self._ends.searchsorted(start, "right")]
        )
        no_variance: Flags = count * squares == total * total
        return no_variance

    def symbols_at(self, addresses: U64) -> I32:
        return np.where(
            self.agrees(addresses, addresses + 1), self._ranges.outermost(addresses), np.int32(-1)
        )

    def symbols(self, numbers: Sequence[int]) -> list[Symbol]:
        wanted = np.asarray(numbers, np.int64)
        start, end = self._ranges.start[wanted], self._ranges.end[wanted]
        return list(
            map(
                named_symbol,
                self._names(self._rows[wanted]),
                start.tolist(),
                (end - start).tolist(),
                strict=True,
            )
        )


def _running_sums(rows: U64) -> U64:
    return np.pad(rows.cumsum(axis=1, dtype=np.uint64), ((0, 0), (1, 0)))
