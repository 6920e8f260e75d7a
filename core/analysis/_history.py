# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Folds the loops out of branch stacks. The input comes from a Profile, so it is already valid.

An *edge* is a branch without its flags and cycles. A *history* is a sample's edges, newest first, after
every run that repeats itself at once was merged into its first copy:

    A B B B C A B C X   ->   A B C X      B was taken 4 times, A and C twice

Neighbours in a history were neighbours in the recording, so a history is a way that the code can go.
"""

from typing import Any

import cython
import numpy as np

if cython.compiled:
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Ints = cython.typedef(cython.const[cython.int][::1])
    Longs = cython.typedef(cython.const[cython.longlong][::1])
    OutInts = cython.typedef(cython.int[::1])
    OutLongs = cython.typedef(cython.longlong[::1])
    Counts = cython.typedef(cython.uint[:, ::1])
    Sums = cython.typedef(cython.longlong[:, ::1])
else:
    from numpy.typing import NDArray

    Bytes = NDArray[np.uint8]
    Ints = NDArray[np.int32]
    Longs = NDArray[np.int64]
    OutInts = NDArray[np.int32]
    OutLongs = NDArray[np.int64]
    Counts = NDArray[np.uint32]
    Sums = NDArray[np.int64]

# The columns of a tally, in the order of history.Tally. The first COUNTS of them fit in 32 bits.
TAKEN = cython.declare(cython.const[cython.int], 0)
ITERATIONS = cython.declare(cython.const[cython.int], 5)
RUNS = cython.declare(cython.const[cython.int], 6)
COUNTS = cython.declare(cython.const[cython.int], 7)
CYCLES = cython.declare(cython.const[cython.int], 7)
LOOP_CYCLES = cython.declare(cython.const[cython.int], 8)
COLUMNS = cython.declare(cython.const[cython.int], 9)


@cython.final
@cython.cclass
class Histories:
    """The distinct (trace, history) pairs of the samples added so far, with a tally for each of their edges."""

    # By branch.
    _edge_of: Ints
    _tally_of: Sums
    # By edge.
    _is_backward: Bytes
    # The history being folded, by place. Each place knows the innermost loop around it.
    _edge: OutInts
    _tally: Sums
    _loop_start: OutInts
    _loop_length: OutInts
    # The distinct histories, and an open hash table of their numbers plus one.
    _count: cython.int
    _slots: OutInts
    _traces: OutInts
    _starts: OutLongs
    _edges: OutInts
    _counts: Counts
    _cycles: Sums

    def __init__(
        self, edge_of: Ints, tally_of: Sums, is_backward: Bytes, samples: int, longest_stack: int
    ) -> None:
        self._edge_of = edge_of
        self._tally_of = tally_of
        self._is_backward = is_backward
        self._edge = np.empty(longest_stack, np.int32)
        self._tally = np.empty((longest_stack, COLUMNS), np.int64)
        self._loop_start = np.zeros(longest_stack, np.int32)
        self._loop_length = np.empty(longest_stack, np.int32)
        self._count = 0
        self._slots = np.zeros(2 << samples.bit_length(), np.int32)
        self._traces = np.empty(samples, np.int32)
        self._starts = np.zeros(samples + 1, np.int64)
        self._edges = np.empty(0, np.int32)
        self._counts = np.empty((0, COUNTS), np.uint32)
        self._cycles = np.empty((0, COLUMNS - COUNTS), np.int64)

    def __len__(self) -> int:
        return self._count

    def columns(self) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]]:
        """The trace of each history, how many edges it has, and the edges."""
        return (
            np.asarray(self._traces)[: self._count],
            np.diff(self._starts[: self._count + 1]),
            np.asarray(self._edges)[: self._starts[self._count]],
        )

    def add(self, entries: Ints, starts: Longs, ends: Longs, traces: Ints) -> NDArray[np.int32]:
        """The number of each sample's history. Sample i took the branches `entries[starts[i]:ends[i]]`."""
        self._reserve(int(np.subtract(ends, starts).sum()))
        result = np.empty(len(traces), np.int32)
        numbers: OutInts = result
        i: cython.Py_ssize_t
        at: cython.Py_ssize_t
        column: cython.int
        with cython.nogil:
            for i in range(len(traces)):
                size: cython.int = 0
                for at in range(starts[i], ends[i]):
                    self._edge[size] = self._edge_of[entries[at]]
                    self._loop_length[size] = 0
                    for column in range(COLUMNS):
                        self._tally[size, column] = self._tally_of[entries[at], column]
                    size = self._fold(size + 1)
                size = self._without_cut_iteration(size)
                self._count_iterations(size)
                numbers[i] = self._number(traces[i], size)
                self._accumulate(self._starts[numbers[i]], size)
        return result

    def add_tallies(self, sums: OutLongs, rows: Longs, first: cython.longlong) -> int:
        """Adds up those of some edges that are here, where they count from `first`. Returns how many edges are."""
        size: cython.longlong = self._starts[self._count]
        i: cython.Py_ssize_t
        column: cython.int
        for i in range(len(rows)):
            row: cython.longlong = rows[i] - first
            if 0 <= row < size:
                for column in range(COUNTS):
                    sums[column] += self._counts[row, column]
                for column in range(COUNTS, COLUMNS):
                    sums[column] += self._cycles[row, column - COUNTS]
        return size

    def _reserve(self, more: int) -> None:
        used = self._starts[self._count]
        if used + more > len(self._edges):
            # Pages that stay untouched cost nothing.
            self._edges = _with_room(np.asarray(self._edges)[:used], 4 * (used + more))
            self._counts = _with_room(np.asarray(self._counts)[:used], len(self._edges))
            self._cycles = _with_room(np.asarray(self._cycles)[:used], len(self._edges))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _fold(self, size: cython.int) -> cython.int:
        """Merges a run that the last edge has just repeated. Returns the new size."""
        length: cython.int
        place: cython.int
        for length in range(1, size // 2 + 1):
            start: cython.int = size - 2 * length
            if self._edge[size - 1] == self._edge[size - 1 - length] and self._repeats(start, length, size):
                for place in range(start, start + length):
                    self._merge(place, start, length)
                return size - length
        return size

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _merge(self, place: cython.int, start: cython.int, length: cython.int) -> cython.int:
        """Adds to a place in a loop what the loop's next copy holds there."""
        copy: cython.int = place + length
        was_inner: cython.bint = 0 < self._loop_length[place] < length
        is_inner: cython.bint = 0 < self._loop_length[copy] < length
        # An inner loop starts anew in each iteration, even if it then runs only once.
        runs: cython.longlong = self._tally[place, RUNS if was_inner else TAKEN]
        runs += self._tally[copy, RUNS if is_inner else TAKEN]
        column: cython.int
        for column in range(COLUMNS):
            self._tally[place, column] += self._tally[copy, column]
        if not was_inner:
            adopts: cython.bint = is_inner and self._loop_start[copy] >= start + length
            self._loop_start[place] = self._loop_start[copy] - length if adopts else start
            self._loop_length[place] = self._loop_length[copy] if adopts else length
        self._tally[place, RUNS] = runs if self._loop_length[place] < length else 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _repeats(self, start: cython.int, length: cython.int, end: cython.int) -> cython.bint:
        """Whether the edges from `start` to `end` repeat after `length` places."""
        place: cython.int = start + length
        while place < end and self._edge[place] == self._edge[place - length]:
            place += 1
        return place >= end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _without_cut_iteration(self, size: cython.int) -> cython.int:
        """The size without the oldest iteration of a loop, if the branch stack holds only its end."""
        place: cython.int
        for place in range(size):
            length: cython.int = self._loop_length[place]
            start: cython.int = self._loop_start[place]
            if length and start + length < size and self._repeats(start, length, size):
                return start + length
        return size

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _count_iterations(self, size: cython.int) -> cython.int:
        """Gives each loop's count and cycles to its jump back, or else to its newest edge."""
        first: cython.int
        place: cython.int
        for first in range(size):
            length: cython.int = self._loop_length[first]
            if length == 0:
                continue
            start: cython.int = self._loop_start[first]
            closer: cython.int = first
            cycles: cython.longlong = 0
            for place in range(start, min(start + length, size)):
                cycles += self._tally[place, CYCLES]
                if self._loop_length[place] == length and self._loop_start[place] == start:
                    self._loop_length[place] = 0
                    if self._is_backward[self._edge[place]] > self._is_backward[self._edge[closer]]:
                        closer = place
            self._tally[closer, ITERATIONS] = self._tally[closer, TAKEN]
            self._tally[closer, LOOP_CYCLES] = cycles
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _number(self, trace: cython.int, size: cython.int) -> cython.int:
        """Finds the history being folded among the distinct ones, or adds it."""
        golden: cython.ulonglong = 0x9E3779B97F4A7C15
        mixed: cython.ulonglong = golden * (trace + 1)
        place: cython.int
        for place in range(size):
            mixed = ((mixed ^ mixed >> 32) + self._edge[place]) * golden
        slot: cython.Py_ssize_t = (mixed >> 32) & (len(self._slots) - 1)
        while self._slots[slot]:
            known: cython.int = self._slots[slot] - 1
            if self._traces[known] == trace and self._starts[known + 1] - self._starts[known] == size:
                place = 0
                while place < size and self._edges[self._starts[known] + place] == self._edge[place]:
                    place += 1
                if place == size:
                    return known
            slot = (slot + 1) & (len(self._slots) - 1)
        for place in range(size):
            self._edges[self._starts[self._count] + place] = self._edge[place]
        self._traces[self._count] = trace
        self._starts[self._count + 1] = self._starts[self._count] + size
        self._count += 1
        self._slots[slot] = self._count
        return self._count - 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _accumulate(self, row: cython.longlong, size: cython.int) -> cython.int:
        place: cython.int
        column: cython.int
        for place in range(size):
            for column in range(COUNTS):
                self._counts[row + place, column] += cython.cast(cython.uint, self._tally[place, column])
            for column in range(COUNTS, COLUMNS):
                self._cycles[row + place, column - COUNTS] += self._tally[place, column]
        return 0


def lay_out(
    starts: Longs, edges: Ints, sources: Ints, targets: Ints, stack_starts: Longs, stack_frames: Ints
) -> NDArray[np.int32]:
    """The frames of each history in turn: the target and the source of each edge, then those of its stack."""
    result = np.empty(2 * len(edges) + len(stack_frames), np.int32)
    frames: OutInts = result
    used: cython.Py_ssize_t = 0
    i: cython.Py_ssize_t
    at: cython.Py_ssize_t
    with cython.nogil:
        for i in range(len(starts) - 1):
            for at in range(starts[i], starts[i + 1]):
                frames[used] = targets[edges[at]]
                frames[used + 1] = sources[edges[at]]
                used += 2
            for at in range(stack_starts[i], stack_starts[i + 1]):
                frames[used] = stack_frames[at]
                used += 1
    return result


def _with_room(rows: NDArray[Any], count: int) -> NDArray[Any]:
    larger = np.zeros((count, *rows.shape[1:]), rows.dtype)
    larger[: len(rows)] = rows
    return larger
