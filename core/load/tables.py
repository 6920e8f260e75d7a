"""Collects batches of samples into the tables of a Profile."""

import numpy as np

from perftui.core._intern import Interner
from perftui.core.arrays import I32, I64, U8, U64, Array
from perftui.core.machine.memory import Places
from perftui.core.profile import Branches, BranchStacks, Samples, Stacks, Traces

# A trace is interned as its stack and one word: the thread, then the event, the cpu plus one and the flaws.
_CPU_SHIFT, _FLAWS_SHIFT = 15, 29
_REMEMBERED = 1 << 20  # digests; they then take 32 MB
_PIECE = 1 << 16


class Column[T: np.generic]:
    """An array that is filled from its start, and is copied only if it outgrows what was expected."""

    def __init__(self, kind: type[T], expected: int) -> None:
        self._array: Array[T] = np.empty(expected, kind)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def extend(self, values: Array[T]) -> None:
        end = self._size + len(values)
        if end > len(self._array):
            filled = self.finish()
            self._array = np.empty(2 * end, filled.dtype)
            self._array[: self._size] = filled
        self._array[self._size : end] = values
        self._size = end

    def finish(self) -> Array[T]:
        return self._array[: self._size]


class SampleTables:
    """Most samples repeat an earlier one, so only the *originals* have their traces worked out.

    `add_samples` and `add_originals` may run at the same time, on two threads.
    """

    def __init__(self, expected: int) -> None:
        self.frames = Interner()
        self._nodes = Interner()
        self._traces = Interner()
        self._digests = Interner()
        self._forgotten = 0  # originals that are no longer among the digests
        self._time = Column(np.int64, expected)
        self._period = Column(np.int64, expected)
        self._original = Column(np.int32, expected)
        self._trace_of_original = Column(np.int32, 0)

    def add_samples(self, times: I64, periods: I64, digests: tuple[I32, U64]) -> I64:
        """Returns the rows of the originals among them, which `add_originals` must be given in turn."""
        if len(self._digests) + len(times) >= _REMEMBERED:
            self._forgotten += len(self._digests)
            self._digests = Interner()
        known = len(self._digests)
        numbers = self._digests.intern(*digests)
        rows = np.flatnonzero(numbers >= known)
        originals = np.empty(len(self._digests) - known, np.int64)
        originals[numbers[rows] - known] = rows
        self._time.extend(times)
        self._period.extend(periods)
        self._original.extend(numbers + self._forgotten)
        return originals

    def add_originals(self, starts: I64, places: Places, contexts: U64) -> None:
        stacks = self._nodes.intern_paths(starts, self.frames.intern(*places))
        self._trace_of_original.extend(self._traces.intern(stacks, contexts))

    def finish(self, thread_rows: I32) -> tuple[Samples, Traces, Stacks]:
        self._digests = Interner()
        trace, trace_of_original = self._original.finish(), self._trace_of_original.finish()
        for start in range(0, len(trace), _PIECE):
            trace[start : start + _PIECE] = trace_of_original.take(trace[start : start + _PIECE])
        stacks, contexts = self._traces.pairs()
        threads, rest = contexts.view(np.int32).reshape(-1, 2).T
        traces = Traces(
            rest & (1 << _CPU_SHIFT) - 1,
            thread_rows[threads],
            ((rest & (1 << _FLAWS_SHIFT) - 1) >> _CPU_SHIFT) - 1,
            stacks,
            (rest.view(np.uint32) >> _FLAWS_SHIFT).astype(np.uint8),
        )
        parents, frames = self._nodes.pairs()
        samples = Samples(self._time.finish(), self._period.finish(), trace)
        return samples, traces, Stacks(parents, frames.astype(np.int32))


def contexts(threads: I32, events: I32, cpus: I32, flaws: U8) -> U64:
    """All that a trace holds besides its stack, in one word."""
    words = np.empty((len(threads), 2), np.int32)
    words[:, 0] = threads
    words[:, 1] = events | (cpus + 1) << _CPU_SHIFT | flaws.astype(np.int32) << _FLAWS_SHIFT
    return words.view(np.uint64).ravel()


class BranchTables:
    def __init__(self, frames: Interner, expected: int) -> None:
        self._frames = frames
        self._branches = Interner()
        self._starts = Column(np.int64, expected + 1)
        self._starts.extend(np.zeros(1, np.int64))
        self._entries = Column(np.int32, expected)

    def add(self, starts: I64, ends: Places, flags: I32) -> None:
        """`ends` has each entry's source, then its target. `flags` are the low 24 bits of perf's."""
        self._starts.extend(starts[1:] + len(self._entries))
        self._entries.extend(self._branches.intern(flags, self._frames.intern(*ends).view(np.uint64)))

    def finish(self) -> BranchStacks:
        flags, ends = self._branches.pairs()
        sources, targets = ends.view(np.int32).reshape(-1, 2).T.copy()
        branches = Branches(
            sources,
            targets,
            (flags & 15).astype(np.uint8),
            flags >> 4 & 0xFFFF,
            (flags >> 20).astype(np.uint8),
        )
        return BranchStacks(self._starts.finish(), self._entries.finish(), branches)
