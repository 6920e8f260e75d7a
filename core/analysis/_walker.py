# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The loops that open a call tree. Their input comes from a Profile, so it is already valid.

Path p is `frames[starts[p]:starts[p + 1]]`, innermost first.
"""

import cython
import numpy as np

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


@cython.final
@cython.cclass
class Walker:
    """Moves cursors along paths. A cursor is `path << 32 | place`, where place 0 is the innermost frame.

    `step` is 1 towards callers and -1 towards callees. A cursor past either end has finished.
    """

    _starts: Longs
    _frames: Ints
    _labels: Ints
    _periods: Longs
    _counts: Longs
    _group_of_label: OutInts

    def __init__(self, starts: Longs, frames: Ints, labels: Ints, periods: Longs, counts: Longs) -> None:
        self._starts = starts
        self._frames = frames
        self._labels = labels
        self._periods = periods
        self._counts = counts
        self._group_of_label = np.full(np.max(labels, initial=-1) + 1, -1, np.int32)

    def first(self, paths: Ints, keys: Ints, key: cython.int, step: cython.int) -> NDArray[np.int64]:
        """Cursors at the first frame with the key, in the direction of `step`. Paths without one are left out."""
        result = np.empty(len(paths), np.int64)
        cursors: OutLongs = result
        found: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(paths)):
                path: cython.longlong = paths[i]
                length: cython.longlong = self._starts[path + 1] - self._starts[path]
                place: cython.longlong = 0 if step > 0 else length - 1
                while 0 <= place < length and keys[self._frames[self._starts[path] + place]] != key:
                    place += step
                if 0 <= place < length:
                    cursors[found] = path << 32 | place
                    found += 1
        return result[:found]

    def split(
        self, cursors: Longs, step: cython.int, least: cython.double
    ) -> list[tuple[int, int, int, int, int, NDArray[np.int64]]]:
        """Moves the cursors by `step`, which may be 0, and groups those that go on by their frame's label.

        For each group whose period reaches `least`: a frame, the period and the count, the period and
        the count of the paths whose innermost frame this is, and the cursors.
        """
        group_of: OutInts = np.empty(len(cursors), np.int32)
        # Six numbers a group: frame, period, count, innermost period, innermost count, size.
        groups: OutLongs = np.empty(6 * min(len(cursors), len(self._group_of_label)), np.int64)
        used: cython.int = 0
        i: cython.Py_ssize_t
        at: cython.int
        # The GIL stays held: it is what keeps two threads out of `_group_of_label`.
        for i in range(len(cursors)):
            path: cython.longlong = cursors[i] >> 32
            place: cython.longlong = cython.cast(cython.int, cursors[i]) + step
            group_of[i] = -1
            if 0 <= place < self._starts[path + 1] - self._starts[path]:
                frame: cython.int = self._frames[self._starts[path] + place]
                at = self._group_of_label[self._labels[frame]]
                if at < 0:
                    at = self._group_of_label[self._labels[frame]] = used
                    used += 6
                    groups[at] = frame
                    groups[at + 1] = groups[at + 2] = groups[at + 3] = groups[at + 4] = groups[at + 5] = 0
                groups[at + 1] += self._periods[path]
                groups[at + 2] += self._counts[path]
                if place == 0:
                    groups[at + 3] += self._periods[path]
                    groups[at + 4] += self._counts[path]
                groups[at + 5] += 1
                group_of[i] = at
        kept: cython.Py_ssize_t = 0
        for at in range(0, used, 6):
            self._group_of_label[self._labels[groups[at]]] = -1
            size: cython.Py_ssize_t = groups[at + 5]
            groups[at + 5] = kept if groups[at + 1] >= least else -1
            kept += size if groups[at + 1] >= least else 0
        result = np.empty(kept, np.int64)
        moved: OutLongs = result
        for i in range(len(cursors)):
            at = group_of[i]
            if at >= 0 and groups[at + 5] >= 0:
                moved[groups[at + 5]] = cursors[i] + step
                groups[at + 5] += 1
        found = []
        kept = 0
        for at in range(0, used, 6):
            if groups[at + 5] >= 0:
                mine = result[kept : groups[at + 5]]
                found.append(
                    (groups[at], groups[at + 1], groups[at + 2], groups[at + 3], groups[at + 4], mine)
                )
                kept = groups[at + 5]
        return found
