"""Names for the column types, and the few array operations that every layer needs."""

import numpy as np

from perftui.core._intern import Interner

type Array[T: np.generic] = np.ndarray[tuple[int, *tuple[int, ...]], np.dtype[T]]
type Flags = Array[np.bool]
type U8 = Array[np.uint8]
type I32 = Array[np.int32]
type I64 = Array[np.int64]
type U64 = Array[np.uint64]
type F64 = Array[np.float64]
type Integers = Array[np.integer] | Flags

__all__ = [
    "F64",
    "I32",
    "I64",
    "U8",
    "U64",
    "Array",
    "Flags",
    "Integers",
    "group",
    "rows_of_each",
    "spans",
    "sum_by",
]


def group(*columns: Integers) -> tuple[I32, I32]:
    """Numbers the distinct rows of equally long columns, in order of first appearance.

    Returns each row's group, and each group's first row.
    """
    # The interner takes pairs, so a first column that fits a tag costs no pass of its own.
    is_tag = len(columns) > 1 and np.can_cast(columns[0].dtype, np.int32)
    groups = np.ascontiguousarray(columns[0], np.int32) if is_tag else np.zeros(len(columns[0]), np.int32)
    count = 0
    for column in columns[is_tag:]:
        interner = Interner()
        groups = interner.intern(groups, column.astype(np.uint64))
        count = len(interner)
    first = np.empty(count, np.int32)
    first[groups[::-1]] = np.arange(len(groups), dtype=np.int32)[::-1]
    return groups, first


def rows_of_each(groups: I32, count: int) -> list[I32]:
    """The rows of each of `count` groups, in their order."""
    order = np.argsort(groups, kind="stable").astype(np.int32)
    return np.split(order, np.cumsum(np.bincount(groups, minlength=count)))[:count]


def sum_by(groups: Integers, weights: I64 | int, count: int) -> I64:
    """The exact sum of the weights in each of `count` groups. `np.bincount` would round past 2**53."""
    sums = np.zeros(count, np.int64)
    each = np.broadcast_to(np.asarray(weights, np.int64), len(groups))
    # NumPy first widens the groups to 64 bits, and a small copy stays in the cache.
    for start in range(0, len(groups), step := 1 << 16):
        np.add.at(sums, groups[start : start + step], each[start : start + step])
    return sums


def spans(lengths: Integers) -> I64:
    """Where each of a series of runs starts when they are laid end to end, and where the last ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts
