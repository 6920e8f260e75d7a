# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The loops that open a call tree. Their input comes from a Profile, so it is already valid.

Path p is `frames[starts[p]:starts[p + 1]]`, innermost first.
"""

from contextlib import AbstractContextManager
from threading import Lock

import cython
import numpy as np

from perftui.core.arrays import spans
from perftui.core.errors import PerftuiError

if cython.compiled:
    Ints = cython.typedef(cython.const[cython.int][::1])
    Longs = cython.typedef(cython.const[cython.longlong][::1])
    OutInts = cython.typedef(cython.int[::1])
    OutLongs = cython.typedef(cython.longlong[::1])
else:
    from numpy.typing import NDArray

    Ints = NDArray[np.int32]
    Longs = NDArray[np.int64]
    OutInts = NDArray[np.int32]
    OutLongs = NDArray[np.int64]


# A cursor is `path << 32 | more << 16 | place`.
_PLACE_BITS = cython.declare(cython.int, 16)
_MOST = cython.declare(cython.int, 0xFFFF)
# What `split` sums for each label.
_FRAME = cython.declare(cython.int, 0)
_PERIOD = cython.declare(cython.int, 1)
_COUNT = cython.declare(cython.int, 2)
_SIZE = cython.declare(cython.int, 3)
_SUMS = cython.declare(cython.int, 4)


@cython.final
@cython.cclass
class Walker:
    """Moves cursors along paths: `step` is 1 towards callers and -1 towards callees.

    A cursor is at a place in a path, where 0 is the innermost frame. It also stands for `more` paths after
    that one, which have the same frames from there outward. So when similar paths are neighbours, a step
    costs little however many of them take it together.
    """

    _starts: Longs
    _frames: Ints
    _labels: Ints
    _shared: OutInts  # by path: how many outer frames it has in common with the path before it
    _period_before: Longs  # by path: the sum over the paths before it
    _count_before: Longs
    _lock: AbstractContextManager[bool]  # over the rest
    _group_of_label: OutInts
    _moved: OutLongs  # room for `split` to work in
    _group_of_moved: OutInts
    _groups: OutLongs

    def __init__(self, starts: Longs, frames: Ints, labels: Ints, periods: Longs, counts: Longs) -> None:
        if np.diff(starts).max(initial=0) > _MOST:
            raise PerftuiError(f"a call stack is more than {_MOST} frames deep; --max-stack shortens it")
        self._lock = Lock()
        self._starts = starts
        self._frames = frames
        self._labels = labels
        self._period_before = spans(periods)
        self._count_before = spans(counts)
        self._group_of_label = np.full(np.max(labels, initial=-1) + 1, -1, np.int32)
        self._moved = np.empty(len(periods), np.int64)
        self._group_of_moved = np.empty(len(periods), np.int32)
        self._groups = np.empty(_SUMS * len(self._group_of_label), np.int64)
        self._shared = np.zeros(len(periods), np.int32)
        path: cython.Py_ssize_t
        with cython.nogil:
            for path in range(1, len(periods)):
                most: cython.int = min(self._length(path - 1), self._length(path))
                same: cython.int = 0
                while same < most and frames[starts[path] - 1 - same] == frames[starts[path + 1] - 1 - same]:
                    same += 1
                self._shared[path] = same

    def first(self, paths: Ints, keys: Ints, key: cython.int, step: cython.int) -> NDArray[np.int64]:
        """Cursors at the first frame in the direction of `step` that has the key, or at the very first for -1.

        Paths that have no such frame are left out. `keys` is by frame.
        """
        result = np.empty(len(paths), np.int64)
        cursors: OutLongs = result
        found: cython.Py_ssize_t = 0
        # How many frames lie outside the last cursor, if it reaches the path before.
        previous: cython.int = -1
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(paths)):
                path: cython.longlong = paths[i]
                length: cython.int = self._length(path)
                if i == 0 or paths[i - 1] != path - 1 or previous >= self._shared[path]:
                    previous = -1
                # Among the frames that it shares with the path before, the answer is known.
                known: cython.int = self._shared[path] if previous >= 0 else 0
                depth: cython.int = length - 1 if step > 0 else max(previous, 0)
                outermost: cython.longlong = self._starts[path + 1] - 1
                while known <= depth < length and key >= 0 and keys[self._frames[outermost - depth]] != key:
                    depth -= step
                if depth < known and previous >= 0:
                    depth = previous
                if not 0 <= depth < length:
                    depth = -1
                elif depth == previous and cursors[found - 1] >> _PLACE_BITS & _MOST < _MOST:
                    cursors[found - 1] += 1 << _PLACE_BITS
                else:
                    cursors[found] = path << 32 | length - 1 - depth
                    found += 1
                previous = depth
        return result[:found]

    def is_one_path(self, cursors: Longs) -> bool:
        return len(cursors) == 1 and not cursors[0] >> _PLACE_BITS & _MOST

    def runs(self, cursors: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each cursor: the first path that it stands for, and the one after its last."""
        first = cursors >> 32
        return first, first + (cursors >> _PLACE_BITS & _MOST) + 1

    def spread(self, cursors: Longs) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each path that the cursors stand for, and the place in it."""
        used: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        for i in range(len(cursors)):
            used += (cursors[i] >> _PLACE_BITS & _MOST) + 1
        all_paths, all_places = np.empty(used, np.int64), np.empty(used, np.int64)
        paths: OutLongs = all_paths
        places: OutLongs = all_places
        used = 0
        path: cython.longlong
        with cython.nogil:
            for i in range(len(cursors)):
                first: cython.longlong = cursors[i] >> 32
                for path in range(first, first + (cursors[i] >> _PLACE_BITS & _MOST) + 1):
                    paths[used] = path
                    places[used] = (cursors[i] & _MOST) + self._length(path) - self._length(first)
                    used += 1
        return all_paths, all_places

    def split(
        self, cursors: Longs, step: cython.int, least: cython.double
    ) -> list[tuple[int, int, int, NDArray[np.int64]]]:
        """Moves the cursors by `step`, which may be 0, and groups those that go on by their frame's label.

        Returns a frame, the period, the count and the cursors of each group whose period reaches `least`.
        """
        moved: cython.Py_ssize_t = 0
        used: cython.int = 0
        i: cython.Py_ssize_t
        with self._lock:
            for i in range(len(cursors)):
                path: cython.longlong = cursors[i] >> 32
                stop: cython.longlong = path + (cursors[i] >> _PLACE_BITS & _MOST) + 1
                depth: cython.int = self._length(path) - 1 - (cursors[i] & _MOST) - step
                while path < stop and depth >= 0:
                    end: cython.longlong = path + 1 if step < 0 else stop
                    while end < stop and self._shared[end] > depth:
                        end += 1
                    if depth < self._length(path):
                        used = self._add(moved, path, end, self._length(path) - 1 - depth, used)
                        moved += 1
                    path = end
            return self._collect(moved, used, least)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _add(
        self,
        moved: cython.Py_ssize_t,
        path: cython.longlong,
        end: cython.longlong,
        place: cython.int,
        used: cython.int,
    ) -> cython.int:
        """Puts a cursor for the paths up to `end` into its group. Returns how much of `_groups` is in use."""
        frame: cython.int = self._frames[self._starts[path] + place]
        at: cython.int = self._group_of_label[self._labels[frame]]
        if at < 0:
            at = self._group_of_label[self._labels[frame]] = used
            used += _SUMS
            self._groups[at + _FRAME] = frame
            self._groups[at + _PERIOD] = self._groups[at + _COUNT] = self._groups[at + _SIZE] = 0
        self._groups[at + _PERIOD] += self._period_before[end] - self._period_before[path]
        self._groups[at + _COUNT] += self._count_before[end] - self._count_before[path]
        self._groups[at + _SIZE] += 1
        self._moved[moved] = path << 32 | (end - path - 1) << _PLACE_BITS | place
        self._group_of_moved[moved] = at
        return used

    @cython.cfunc
    def _collect(
        self, moved: cython.Py_ssize_t, used: cython.int, least: cython.double
    ) -> list[tuple[int, int, int, NDArray[np.int64]]]:
        """Gathers the cursors of each heavy group. A group's size gives way to where its next cursor goes."""
        groups: OutLongs = self._groups
        kept: cython.Py_ssize_t = 0
        at: cython.int
        for at in range(0, used, _SUMS):
            self._group_of_label[self._labels[groups[at + _FRAME]]] = -1
            size: cython.Py_ssize_t = groups[at + _SIZE]
            groups[at + _SIZE] = kept if groups[at + _PERIOD] >= least else -1
            kept += size if groups[at + _PERIOD] >= least else 0
        result = np.empty(kept, np.int64)
        cursors: OutLongs = result
        i: cython.Py_ssize_t
        for i in range(moved):
            at = self._group_of_moved[i] + _SIZE
            if groups[at] >= 0:
                cursors[groups[at]] = self._moved[i]
                groups[at] += 1
        found = []
        kept = 0
        for at in range(0, used, _SUMS):
            if groups[at + _SIZE] >= 0:
                mine = result[kept : groups[at + _SIZE]]
                found.append((groups[at + _FRAME], groups[at + _PERIOD], groups[at + _COUNT], mine))
                kept = groups[at + _SIZE]
        return found

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _length(self, path: cython.longlong) -> cython.int:
        return cython.cast(cython.int, self._starts[path + 1] - self._starts[path])
