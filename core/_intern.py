# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The hash table behind every "once per distinct value": addresses, stacks and row keys."""

import cython
import numpy as np

if cython.compiled:
    Ints = cython.typedef(cython.const[cython.int][::1])
    Longs = cython.typedef(cython.const[cython.longlong][::1])
    Words = cython.typedef(cython.const[cython.ulonglong][::1])
    OutInts = cython.typedef(cython.int[::1])
    OutWords = cython.typedef(cython.ulonglong[::1])
else:
    from numpy.typing import NDArray

    Ints = NDArray[np.int32]
    Longs = NDArray[np.int64]
    Words = NDArray[np.uint64]
    OutInts = NDArray[np.int32]
    OutWords = NDArray[np.uint64]


@cython.final
@cython.cclass
class Interner:
    """Numbers distinct (tag, value) pairs from 0, in order of first appearance. For one thread at a time.

    With a node's parent as the tag it is a prefix table: a parent's number is below its children's.
    """

    # By number.
    _tags: OutInts
    _values: OutWords
    _count: cython.int
    # A slot holds 32 bits of a pair's hash, above its number plus one. Zero marks a free slot.
    # A node that directly follows its parent, as most links of a chain do, is found there and takes no slot.
    _slots: OutWords
    _bits: cython.int
    _used_slots: cython.int
    _highest_tag: cython.int  # of the pairs that have slots

    def __init__(self) -> None:
        self._tags, self._values = np.empty(128, np.int32), np.empty(128, np.uint64)
        self._bits = 8
        self._slots = np.zeros(1 << self._bits, np.uint64)
        self._count = self._used_slots = 0
        self._highest_tag = -2

    def __len__(self) -> int:
        return self._count

    def pairs(self) -> tuple[NDArray[np.int32], NDArray[np.uint64]]:
        """The tags and the values, by number. They are the table's own, and must not be changed."""
        return np.asarray(self._tags)[: self._count], np.asarray(self._values)[: self._count]

    def intern(self, tags: Ints, values: Words) -> NDArray[np.int32]:
        """The number of each pair."""
        if len(tags) != len(values):
            raise ValueError("tags and values differ in length")
        result = np.empty(len(tags), np.int32)
        numbers: OutInts = result
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(tags)):
                numbers[i] = self._number(tags[i], values[i])
        return result

    def intern_paths(self, starts: Longs, items: Ints) -> NDArray[np.int32]:
        """The node at which each path ends, -1 for an empty one.

        Path i is `items[starts[i]:starts[i + 1]]`, innermost first. Outermost items have the parent -1.
        """
        lengths = np.diff(starts)
        if starts[0] < 0 or starts[len(starts) - 1] > len(items) or lengths.min(initial=0) < 0:
            raise ValueError("paths lie outside their items")
        result = np.empty(len(lengths), np.int32)
        leaves: OutInts = result
        # Neighbouring paths share their outer frames, and comparing is cheaper than hashing.
        previous: OutInts = np.empty(lengths.max(initial=0), np.int32)
        previous_depth: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(leaves)):
                outermost: cython.Py_ssize_t = starts[i + 1] - 1
                depth: cython.Py_ssize_t = starts[i + 1] - starts[i]
                level: cython.Py_ssize_t = 0
                shared: cython.Py_ssize_t = min(depth, previous_depth)
                while level < shared and items[outermost - level] == items[starts[i] - 1 - level]:
                    level += 1
                node: cython.int = previous[level - 1] if level else -1
                while level < depth:
                    node = self._number(node, items[outermost - level])
                    previous[level] = node
                    level += 1
                previous_depth = depth
                leaves[i] = node
        return result

    def intern_tree(self, parents: Ints, items: Ints) -> NDArray[np.int32]:
        """The node that each node of another prefix table becomes when it holds the given item.

        A node with a negative item is left out: it becomes whatever its parent became, or -1.
        """
        if len(parents) != len(items) or (np.asarray(parents) >= np.arange(len(parents))).any():
            raise ValueError("not a prefix table")
        result = np.empty(len(parents), np.int32)
        nodes: OutInts = result
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(parents)):
                parent: cython.int = nodes[parents[i]] if parents[i] >= 0 else -1
                nodes[i] = self._number(parent, items[i]) if items[i] >= 0 else parent
        return result

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _number(self, tag: cython.int, value: cython.ulonglong) -> cython.int:
        if -1 <= tag < self._count - 1:
            if self._tags[tag + 1] == tag and self._values[tag + 1] == value:
                return tag + 1
        elif tag == self._count - 1 and tag > self._highest_tag:
            return self._append(tag, value)
        hashed: cython.ulonglong = _hash(cython.cast(cython.uint, tag), value)
        at: cython.Py_ssize_t = hashed >> (32 - self._bits)
        while self._slots[at]:
            number: cython.int = cython.cast(cython.int, self._slots[at]) - 1
            if (
                self._slots[at] >> 32 == hashed
                and self._values[number] == value
                and self._tags[number] == tag
            ):
                return number
            at = (at + 1) & (len(self._slots) - 1)
        self._slots[at] = hashed << 32 | self._append(tag, value) + 1
        self._highest_tag = max(self._highest_tag, tag)
        self._used_slots += 1
        if self._used_slots >> (self._bits - 1):
            with cython.gil:
                self._grow_slots()
        return self._count - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _append(self, tag: cython.int, value: cython.ulonglong) -> cython.int:
        if self._count == len(self._tags):
            with cython.gil:
                self._grow_pairs()
        self._tags[self._count], self._values[self._count] = tag, value
        self._count += 1
        return self._count - 1

    @cython.cfunc
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _grow_pairs(self) -> cython.int:
        if self._count >> 29:
            raise MemoryError("more than 2**29 distinct values")
        tags, values = np.empty(2 * self._count, np.int32), np.empty(2 * self._count, np.uint64)
        tags[: self._count], values[: self._count] = self.pairs()
        self._tags, self._values = tags, values
        return 0

    @cython.cfunc
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _grow_slots(self) -> cython.int:
        old: OutWords = self._slots
        self._slots = np.zeros(2 * len(old), np.uint64)
        self._bits += 1
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(old)):
                if old[i]:
                    at: cython.Py_ssize_t = old[i] >> (64 - self._bits)
                    while self._slots[at]:
                        at = (at + 1) & (len(self._slots) - 1)
                    self._slots[at] = old[i]
        return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _hash(tag: cython.ulonglong, value: cython.ulonglong) -> cython.ulonglong:
    """32 bits."""
    golden: cython.ulonglong = 0x9E3779B97F4A7C15
    mixed: cython.ulonglong = (value + (tag << 40) + (tag >> 24)) * golden
    return (mixed ^ mixed >> 32 ^ tag) * golden >> 32
