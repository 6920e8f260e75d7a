# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Loops over prefix tables and call paths. Their input comes from a Profile, so it is already valid.

Path p is `frames[starts[p]:starts[p + 1]]`, innermost first.
"""

import cython
import numpy as np

if cython.compiled:
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Ints = cython.typedef(cython.const[cython.int][::1])
    Longs = cython.typedef(cython.const[cython.longlong][::1])
    OutInts = cython.typedef(cython.int[::1])
    OutLongs = cython.typedef(cython.longlong[::1])
else:
    from numpy.typing import NDArray

    Bytes = NDArray[np.uint8]
    Ints = NDArray[np.int32]
    Longs = NDArray[np.int64]
    OutInts = NDArray[np.int32]
    OutLongs = NDArray[np.int64]

LONGEST_CYCLE = cython.declare(cython.int, 16)


def inherit(parents: Ints, marks: Ints) -> NDArray[np.int32]:
    """Each node's mark or, where that is negative, the mark of its nearest marked ancestor."""
    result = np.empty(len(parents), np.int32)
    out: OutInts = result
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(len(parents)):
            out[i] = marks[i] if marks[i] >= 0 or parents[i] < 0 else out[parents[i]]
    return result


def fold_cycles(parents: Ints, labels: Ints) -> NDArray[np.int32]:
    """New parents, under which a run of labels that repeats itself at once appears only once."""
    result = np.array(parents, np.int32)
    folded: OutInts = result
    recent: OutInts = np.empty(2 * LONGEST_CYCLE, np.int32)
    i: cython.Py_ssize_t
    length: cython.int
    with cython.nogil:
        for i in range(len(parents)):
            known: cython.int = 0
            node: cython.int = cython.cast(cython.int, i)
            while node >= 0 and known < 2 * LONGEST_CYCLE:
                recent[known] = node
                known += 1
                node = folded[node]
            for length in range(1, known // 2 + 1):
                same: cython.int = 0
                while same < length and labels[recent[same]] == labels[recent[same + length]]:
                    same += 1
                if same == length:
                    folded[i] = folded[recent[length]]
                    break
    return result


def preorder(parents: Ints) -> NDArray[np.int32]:
    """Each node's place in a depth-first walk, in which every subtree is one unbroken run."""
    sizes: OutInts = np.ones(len(parents), np.int32)
    free: OutInts = np.empty(len(parents), np.int32)  # the next place in each node's subtree
    result = np.empty(len(parents), np.int32)
    places: OutInts = result
    free_at_top: cython.int = 0
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(len(parents) - 1, -1, -1):
            if parents[i] >= 0:
                sizes[parents[i]] += sizes[i]
        for i in range(len(parents)):
            if parents[i] >= 0:
                places[i] = free[parents[i]]
                free[parents[i]] += sizes[i]
            else:
                places[i] = free_at_top
                free_at_top += sizes[i]
            free[i] = places[i] + 1
    return result


def flatten(parents: Ints, items: Ints, leaves: Ints) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The starts and the items of the path from each leaf to its root."""
    depths: OutInts = np.empty(len(parents), np.int32)
    all_starts = np.zeros(len(leaves) + 1, np.int64)
    starts: OutLongs = all_starts
    i: cython.Py_ssize_t
    at: cython.Py_ssize_t
    with cython.nogil:
        for i in range(len(parents)):
            depths[i] = depths[parents[i]] + 1 if parents[i] >= 0 else 1
        for i in range(len(leaves)):
            starts[i + 1] = starts[i] + depths[leaves[i]]
    result = np.empty(starts[len(leaves)], np.int32)
    out: OutInts = result
    with cython.nogil:
        for i in range(len(leaves)):
            node: cython.int = leaves[i]
            for at in range(starts[i], starts[i + 1]):
                out[at] = items[node]
                node = parents[node]
    return all_starts, result


def find_marked(
    starts: Longs, frames: Ints, marks: NDArray[np.bool]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The path of each marked frame in the paths, and its position in `frames`. `marks` is by frame."""
    is_marked: Bytes = marks.view(np.uint8)
    # Sized for the worst case; pages that stay untouched cost nothing.
    result = np.empty(len(frames), np.int32), np.empty(len(frames), np.int64)
    paths: OutInts = result[0]
    positions: OutLongs = result[1]
    found: cython.Py_ssize_t = 0
    path: cython.int
    at: cython.Py_ssize_t
    with cython.nogil:
        for path in range(len(starts) - 1):
            for at in range(starts[path], starts[path + 1]):
                if is_marked[frames[at]]:
                    paths[found], positions[found] = path, at
                    found += 1
    return result[0][:found], result[1][:found]
