# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Loops over prefix tables and call paths. Their input comes from a Profile, so it is already valid.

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


class Incidence:
    """Which rows each path passes through, where a row is a path's context with a frame's key.

    `keys` is by frame, and negative for a frame that makes no row. A path counts once for a row, however
    often it recurses. With `inclusive` unset, only the path's `own` frame makes a row.
    """

    row_path: NDArray[np.int32]  # a path and a frame that stand for each row
    row_frame: NDArray[np.int32]
    row_height: NDArray[np.int32]  # the most frames that a path has below the row
    own_row: NDArray[np.int32]  # by path; -1 for none
    path_rows: NDArray[np.int32]  # by path: how many rows it counts for
    member_starts: NDArray[np.int64]  # by row, into `members`
    members: NDArray[np.int32]  # paths

    def __init__(
        self, starts: Longs, frames: Ints, own: Ints, contexts: Ints, keys: Ints, inclusive: cython.bint
    ) -> None:
        # Paths of one context come together, so a plain array by key finds their rows.
        order: Longs = np.argsort(contexts, kind="stable")
        key_count = np.max(keys, initial=-1) + 1
        row_of_key: OutInts = np.full(key_count, -1, np.int32)
        last_path: OutInts = np.full(key_count, -1, np.int32)
        # Sized for the worst case; pages that stay untouched cost nothing.
        most = len(frames) + len(own) if inclusive else len(own)
        rows: OutInts = np.empty(most, np.int32)
        row_path: OutInts = np.empty(most, np.int32)
        row_frame: OutInts = np.empty(most, np.int32)
        row_height: OutInts = np.zeros(most, np.int32)
        row_size: OutLongs = np.zeros(most + 1, np.int64)
        own_row: OutInts = np.full(len(own), -1, np.int32)
        path_rows: OutInts = np.zeros(len(own), np.int32)
        row_count: cython.int = 0
        first_row: cython.int = 0
        used: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        height: cython.Py_ssize_t
        _: cython.int
        with cython.nogil:
            for i in range(len(order)):
                path: cython.int = cython.cast(cython.int, order[i])
                if i and contexts[path] != contexts[order[i - 1]]:
                    first_row = row_count
                for height in range(-1, starts[path + 1] - starts[path] if inclusive else 0):
                    frame: cython.int = frames[starts[path] + height] if height >= 0 else own[path]
                    key: cython.int = keys[frame]
                    if key < 0:
                        continue
                    if row_of_key[key] < first_row:
                        row_of_key[key] = row_count
                        row_path[row_count] = path
                        row_frame[row_count] = frame
                        row_count += 1
                    row: cython.int = row_of_key[key]
                    if height < 0:
                        own_row[path] = row
                    elif height > row_height[row]:
                        row_height[row] = cython.cast(cython.int, height)
                    if last_path[key] != path:
                        last_path[key] = path
                        rows[used] = row
                        used += 1
                        row_size[row + 1] += 1
                        path_rows[path] += 1
        self.member_starts = np.cumsum(row_size[: row_count + 1])
        free: OutLongs = self.member_starts.copy()
        members: OutInts = np.empty(used, np.int32)
        used = 0
        with cython.nogil:
            for i in range(len(order)):
                for _ in range(path_rows[order[i]]):
                    members[free[rows[used]]] = cython.cast(cython.int, order[i])
                    free[rows[used]] += 1
                    used += 1
        self.row_path = np.array(row_path[:row_count])
        self.row_frame = np.array(row_frame[:row_count])
        self.row_height = np.array(row_height[:row_count])
        self.own_row = np.asarray(own_row)
        self.path_rows = np.asarray(path_rows)
        self.members = np.asarray(members)

    def sums(self, weights: Longs) -> NDArray[np.int64]:
        """For each row, the sum of the weights of its paths."""
        starts: Longs = self.member_starts
        members: Ints = self.members
        result = np.zeros(len(starts) - 1, np.int64)
        sums: OutLongs = result
        row: cython.Py_ssize_t
        at: cython.Py_ssize_t
        with cython.nogil:
            for row in range(len(sums)):
                for at in range(starts[row], starts[row + 1]):
                    sums[row] += weights[members[at]]
        return result
