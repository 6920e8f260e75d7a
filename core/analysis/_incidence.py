# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Finds the rows of a table in its paths. The input comes from a Profile, so it is already valid.

Path p is `frames[starts[p]:starts[p + 1]]`, innermost first.
"""

import cython
import numpy as np

from perftui.core.arrays import spans

if cython.compiled:
    Row = cython.struct(
        path=cython.int, frame=cython.int, height=cython.int, size=cython.int, last_run=cython.int
    )
    Run = cython.struct(row=cython.int, first=cython.int, stop=cython.int, previous=cython.int)
    Level = cython.struct(run=cython.int, key=cython.int, deepest=cython.int)
    Rows = cython.typedef(Row[::1])
    Runs = cython.typedef(Run[::1])
    Levels = cython.typedef(Level[::1])
    Ints = cython.typedef(cython.const[cython.int][::1])
    Longs = cython.typedef(cython.const[cython.longlong][::1])
    OutBytes = cython.typedef(cython.uchar[::1])
    OutInts = cython.typedef(cython.int[::1])
    OutLongs = cython.typedef(cython.longlong[::1])
else:
    from typing import Any

    from numpy.typing import NDArray

    Rows = Any
    Runs = Any
    Levels = Any
    Ints = NDArray[np.int32]
    Longs = NDArray[np.int64]
    OutBytes = NDArray[np.uint8]
    OutInts = NDArray[np.int32]
    OutLongs = NDArray[np.int64]

_ROW = np.dtype([(name, np.int32) for name in ("path", "frame", "height", "size", "last_run")])
# Neighbouring paths that all pass through a row. `previous` is the row's run before it, or -1.
_RUN = np.dtype([(name, np.int32) for name in ("row", "first", "stop", "previous")])
# A frame of the current path: the run that it began, or -1, and the longest path through it so far.
_LEVEL = np.dtype([(name, np.int32) for name in ("run", "key", "deepest")])


@cython.final
@cython.cclass
class Incidence:
    """Which rows each path passes through, where a row is a path's context with a frame's key.

    `keys` is by frame, and negative for a frame that makes no row. A path counts once for a row, however
    often it recurses. With `inclusive` unset, only the path's `own` frame makes a row.

    The outer frames that a path shares with the one before it are not looked at again.
    """

    row_path: Any = cython.declare(
        object, visibility="readonly"
    )  # a path and a frame that stand for each row
    row_frame: Any = cython.declare(object, visibility="readonly")
    row_height: Any = cython.declare(
        object, visibility="readonly"
    )  # the most frames that a path has below it
    own_row: Any = cython.declare(object, visibility="readonly")  # by path; -1 for none
    has_row: Any = cython.declare(object, visibility="readonly")  # by path
    _rows: Rows
    _runs: Runs
    _row_count: cython.int
    _run_count: cython.int

    # The state of the walk.
    _keys: Ints
    _row_of_key: OutInts  # paths of one context come together, so a row from `_first_row` on is of this one
    _first_row: cython.int
    _is_open: OutBytes  # by key: whether a level holds it
    _levels: Levels  # outermost first
    _depth: cython.int
    _open_runs: cython.int

    def __init__(
        self, starts: Longs, frames: Ints, own: Ints, contexts: Ints, keys: Ints, inclusive: cython.bint
    ) -> None:
        order: Longs = np.argsort(contexts, kind="stable")
        self._keys = keys
        self._row_of_key = np.full(np.max(keys, initial=-1) + 1, -1, np.int32)
        self._is_open = np.zeros(len(self._row_of_key), np.uint8)
        self._levels = np.empty(np.diff(starts).max(initial=0), _LEVEL)
        self._rows, self._runs = np.empty(len(own) + 1, _ROW), np.empty(len(own) + 1, _RUN)
        self.own_row, self.has_row = np.full(len(own), -1, np.int32), np.zeros(len(own), np.bool)
        own_row: OutInts = self.own_row
        has_row: OutBytes = self.has_row.view(np.uint8)
        previous: cython.int = -1
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(order)):
                path: cython.int = cython.cast(cython.int, order[i])
                outermost: cython.longlong = starts[path + 1] - 1
                length: cython.longlong = outermost + 1 - starts[path] if inclusive else 0
                is_new_context: cython.bint = previous < 0 or contexts[path] != contexts[previous]
                most: cython.longlong = (
                    0 if is_new_context or path != previous + 1 else min(length, self._depth)
                )
                shared: cython.int = 0
                while shared < most and frames[outermost - shared] == frames[starts[path] - 1 - shared]:
                    shared += 1
                self._leave(shared, previous + 1)
                if is_new_context:
                    self._first_row = self._row_count
                key: cython.int = keys[own[path]]
                if key >= 0:
                    own_row[path] = self._row(path, own[path])
                while self._depth < length:
                    self._enter(path, frames[outermost - self._depth])
                if length:
                    self._levels[length - 1].deepest = max(self._levels[length - 1].deepest, self._depth)
                if key >= 0 and not self._is_open[key]:
                    self._end_run(self._begin_run(own_row[path], path), path + 1)
                has_row[path] = key >= 0 or self._open_runs > 0
                previous = path
            self._leave(0, previous + 1)
        rows = np.asarray(self._rows)[: self._row_count]
        self.row_path, self.row_frame, self.row_height = (
            rows["path"].copy(),
            rows["frame"].copy(),
            rows["height"],
        )

    def sums(self, weights: Longs) -> NDArray[np.int64]:
        """For each row, the sum of the weights of its paths."""
        before: Longs = spans(weights)
        result = np.zeros(self._row_count, np.int64)
        sums: OutLongs = result
        run: cython.int
        with cython.nogil:
            for run in range(self._run_count):
                sums[self._runs[run].row] += before[self._runs[run].stop] - before[self._runs[run].first]
        return result

    def paths(self, row: cython.int) -> NDArray[np.int32]:
        """Those that pass through a row, in their order."""
        if not 0 <= row < self._row_count:
            raise IndexError(row)
        result = np.empty(self._rows[row].size, np.int32)
        paths: OutInts = result
        free: cython.Py_ssize_t = len(paths)
        run: cython.int = self._rows[row].last_run
        path: cython.int
        while run >= 0:
            for path in range(self._runs[run].stop - 1, self._runs[run].first - 1, -1):
                free -= 1
                paths[free] = path
            run = self._runs[run].previous
        return result

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _enter(self, path: cython.int, frame: cython.int) -> cython.int:
        key: cython.int = self._keys[frame]
        run: cython.int = -1
        if key >= 0 and not self._is_open[key]:
            run = self._begin_run(self._row(path, frame), path)
            self._is_open[key] = True
            self._open_runs += 1
        self._levels[self._depth].run, self._levels[self._depth].key = run, key
        self._levels[self._depth].deepest = 0
        self._depth += 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _leave(self, depth: cython.int, stop: cython.int) -> cython.int:
        """Goes back out to a depth, and ends the runs on the way before the path `stop`."""
        while self._depth > depth:
            self._depth -= 1
            run: cython.int = self._levels[self._depth].run
            deepest: cython.int = self._levels[self._depth].deepest
            if run >= 0:
                row: cython.int = self._end_run(run, stop)
                self._rows[row].height = max(self._rows[row].height, deepest - 1 - self._depth)
                self._is_open[self._levels[self._depth].key] = False
                self._open_runs -= 1
            if self._depth:
                self._levels[self._depth - 1].deepest = max(self._levels[self._depth - 1].deepest, deepest)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _row(self, path: cython.int, frame: cython.int) -> cython.int:
        """The frame's row in the current context, which is added if it is new."""
        row: cython.int = self._row_of_key[self._keys[frame]]
        if row >= self._first_row:
            return row
        row = self._row_count
        if row == len(self._rows):
            with cython.gil:
                self._rows = _doubled(np.asarray(self._rows))
        self._rows[row].path, self._rows[row].frame, self._rows[row].last_run = path, frame, -1
        self._rows[row].height = self._rows[row].size = 0
        self._row_of_key[self._keys[frame]] = row
        self._row_count += 1
        return row

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _begin_run(self, row: cython.int, path: cython.int) -> cython.int:
        run: cython.int = self._run_count
        if run == len(self._runs):
            with cython.gil:
                self._runs = _doubled(np.asarray(self._runs))
        self._runs[run].row, self._runs[run].first = row, path
        self._runs[run].previous = self._rows[row].last_run
        self._rows[row].last_run = run
        self._run_count += 1
        return run

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _end_run(self, run: cython.int, stop: cython.int) -> cython.int:
        """Returns its row."""
        row: cython.int = self._runs[run].row
        self._runs[run].stop = stop
        self._rows[row].size += stop - self._runs[run].first
        return row


def _doubled(table: NDArray[np.void]) -> NDArray[np.void]:
    if len(table) >> 30:
        raise MemoryError("more than 2**30 frames in the distinct stacks")
    larger = np.empty(2 * len(table), table.dtype)
    larger[: len(table)] = table
    return larger
