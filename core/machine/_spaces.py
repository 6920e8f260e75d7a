# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Every address space that any process ever had, and what held for a thread or a process at a moment.

A *space* is one state of a process's maps. It is a treap of borders: each node says which map holds from
its address up to the next node's. A change copies only the nodes on its path and shares the rest, so
that a fork costs nothing and older spaces stay as they were.
"""

import os

import cython
import numpy as np

if cython.compiled:
    Node = cython.struct(address=cython.ulonglong, left=cython.int, right=cython.int, map=cython.int)
    # A stretch of one space in which one map holds. `last` is its last address.
    Stretch = cython.struct(
        first=cython.ulonglong,
        last=cython.ulonglong,
        bias=cython.ulonglong,
        space=cython.int,
        binary=cython.int,
    )
    Nodes = cython.typedef(Node[::1])
    Stretches = cython.typedef(Stretch[::1])
    StretchPointer = cython.typedef(cython.pointer[Stretch])
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Ints = cython.typedef(cython.const[cython.int][::1])
    Longs = cython.typedef(cython.const[cython.longlong][::1])
    Words = cython.typedef(cython.const[cython.ulonglong][::1])
    OutBytes = cython.typedef(cython.uchar[::1])
    OutInts = cython.typedef(cython.int[::1])
    OutWords = cython.typedef(cython.ulonglong[::1])
else:
    from typing import Any

    from numpy.typing import NDArray

    Nodes = Any
    Stretches = Any
    StretchPointer = Any
    Bytes = NDArray[np.uint8]
    Ints = NDArray[np.int32]
    Longs = NDArray[np.int64]
    Words = NDArray[np.uint64]
    OutBytes = NDArray[np.uint8]
    OutInts = NDArray[np.int32]
    OutWords = NDArray[np.uint64]

_NODE = np.dtype([("address", "u8"), ("left", "i4"), ("right", "i4"), ("map", "i4")], align=True)
_STRETCH = np.dtype([("first", "u8"), ("last", "u8"), ("bias", "u8"), ("space", "i4"), ("binary", "i4")])

# One step of a process's history. `parent` is for FORK, and -1 there leaves the process without maps.
# An address plus `bias` is an offset in `binary`; `end` is the first address after the map.
STEP = np.dtype(
    [
        *[(name, np.uint64) for name in ("start", "end", "bias")],
        *[(name, np.int32) for name in ("action", "process", "parent", "binary")],
    ]
)
# The actions of machine.memory.Action that are told apart here.
MAP_ANONYMOUS = cython.declare(cython.int, 1)
LOAD_CODE = cython.declare(cython.int, 2)
FORK = cython.declare(cython.int, 3)
EXEC = cython.declare(cython.int, 4)
MAP_DATA = cython.declare(cython.int, 5)

USER = cython.declare(cython.int, 0)
KERNEL = cython.declare(cython.int, 1)
EITHER = cython.declare(cython.int, 3)
GOLDEN = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)


@cython.final
@cython.cclass
class Spaces:
    """Space i is what step i left its process with; -1 is the empty one. For one thread at a time.

    Code that a JIT compiler says it loaded is a second treap, which shows through anonymous maps.
    """

    _was_hit: OutBytes  # by binary
    _new_hits: OutInts
    _new_hit_count: cython.int
    _nodes: Nodes  # node 0 is the empty tree
    _used: cython.int
    _salt: cython.ulonglong  # no recording can know which addresses would unbalance a tree
    _roots: OutInts
    _code_roots: OutInts
    _same_code: OutInts
    _actions: Ints
    _binaries: Ints
    _biases: Words
    _recent: Stretches

    def __init__(self, steps: NDArray[np.void], process_count: cython.int) -> None:
        count: cython.Py_ssize_t = len(steps)
        processes: Ints = steps["process"].copy()
        parents: Ints = steps["parent"].copy()
        starts: Words = steps["start"].copy()
        ends: Words = steps["end"].copy()
        if np.min(processes, initial=0) < 0 or np.max((processes, parents), initial=-1) >= process_count:
            raise ValueError("no such process")
        self._actions, self._binaries = steps["action"].copy(), steps["binary"].copy()
        self._biases = steps["bias"].copy()
        self._was_hit = np.zeros(np.max(self._binaries, initial=0) + 1, np.uint8)
        self._new_hits, self._new_hit_count = np.empty(len(self._was_hit), np.int32), 0
        self._roots, self._code_roots = np.zeros((2, count), np.int32)
        self._same_code = np.empty(count, np.int32)
        self._nodes, self._used = np.zeros(1024 + 8 * count, _NODE), 1
        self._salt = int.from_bytes(os.urandom(8))
        self._recent = np.full(1024, np.array((0, 0, 0, -2, -1), _STRETCH))
        current: OutInts = np.full(process_count, -1, np.int32)
        i: cython.int
        with cython.nogil:
            for i in range(count):
                action: cython.int = self._actions[i]
                source: cython.int = parents[i] if action == FORK else processes[i]
                before: cython.int = current[source] if source >= 0 else -1
                if before >= 0:
                    self._roots[i] = self._roots[before]
                    self._code_roots[i] = 0 if action == EXEC else self._code_roots[before]
                keeps_code: cython.bint = action == FORK or (
                    action == MAP_DATA and self._holds_no_code(i, starts[i], ends[i])
                )
                self._same_code[i] = self._same_code[before] if keeps_code and before >= 0 else i
                root: cython.int = cython.cast(
                    cython.int, self._code_roots[i] if action == LOAD_CODE else self._roots[i]
                )
                if action == LOAD_CODE:
                    self._code_roots[i] = self._with_map(root, starts[i], ends[i], i)
                elif action != FORK and action != EXEC:
                    self._roots[i] = self._with_map(root, starts[i], ends[i], i)
                current[processes[i]] = i

    def same_code(self, spaces: NDArray[np.int32]) -> NDArray[np.int32]:
        """For each space, the earliest one that differs from it only in maps of data."""
        result = spaces.copy()
        result[spaces >= 0] = np.asarray(self._same_code)[spaces[spaces >= 0]]
        return result

    def newly_hit(self) -> list[int]:
        """The binaries in which `locate` has found its first address since the last call."""
        count, self._new_hit_count = self._new_hit_count, 0
        return [self._new_hits[i] for i in range(count)]

    def locate(
        self, starts: Longs, user_spaces: Ints, kernel_spaces: Ints, addresses: Words, kinds: Bytes
    ) -> tuple[NDArray[np.int32], NDArray[np.uint64]]:
        """The tag and the offset of each address. Those of sample i are `starts[i]` to `starts[i + 1]`.

        A kind is twice a Mode, or EITHER, plus 1 for a return address. A tag is `(binary + 1) << 3 | kind`.
        """
        count: cython.Py_ssize_t = len(starts) - 1
        if not (
            count == len(user_spaces) == len(kernel_spaces) and len(addresses) == len(kinds) == starts[count]
        ):
            raise ValueError("columns differ in length")
        result = np.empty(len(addresses), np.int32), np.empty(len(addresses), np.uint64)
        tags: OutInts = result[0]
        offsets: OutWords = result[1]
        i: cython.Py_ssize_t
        j: cython.Py_ssize_t
        with cython.nogil:
            for i in range(count):
                for j in range(max(0, starts[i]), min(starts[i + 1], len(addresses))):
                    mode: cython.int = kinds[j] >> 1
                    is_return: cython.int = kinds[j] & 1
                    address: cython.ulonglong = addresses[j] - is_return
                    if mode == EITHER:
                        mode = self._likely_mode(user_spaces[i], kernel_spaces[i], address)
                    space: cython.int = (
                        user_spaces[i] if mode == USER else kernel_spaces[i] if mode == KERNEL else -1
                    )
                    stretch: StretchPointer = self._stretch(space, address)
                    tags[j] = (stretch.binary + 1) << 3 | mode << 1 | is_return
                    offsets[j] = addresses[j] + stretch.bias
        return result

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _likely_mode(self, user: cython.int, kernel: cython.int, address: cython.ulonglong) -> cython.int:
        if self._stretch(user, address).binary >= 0:
            return USER
        return KERNEL if address >> 63 or self._stretch(kernel, address).binary >= 0 else USER

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _stretch(self, space: cython.int, address: cython.ulonglong) -> StretchPointer:
        """Valid until the next call."""
        stretch: StretchPointer = cython.address(self._recent[((address >> 16) + space) * GOLDEN >> 54])
        if stretch.space != space or address < stretch.first or address > stretch.last:
            self._look_up(stretch, space, address)
        return stretch

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _look_up(self, stretch: StretchPointer, space: cython.int, address: cython.ulonglong) -> cython.int:
        stretch.space, stretch.first, stretch.last, stretch.binary, stretch.bias = space, 0, ~0, -1, 0
        if not 0 <= space < len(self._roots):
            return 0
        step: cython.int = self._map_at(self._roots[space], address, stretch)
        if step < 0 or self._actions[step] == MAP_ANONYMOUS:
            load: cython.int = self._map_at(self._code_roots[space], address, stretch)
            step = load if load >= 0 else step
        if step >= 0 and self._binaries[step] >= 0:
            stretch.binary, stretch.bias = self._binaries[step], self._biases[step]
            if not self._was_hit[stretch.binary]:
                self._was_hit[stretch.binary] = 1
                self._new_hits[self._new_hit_count] = stretch.binary
                self._new_hit_count += 1
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _holds_no_code(
        self, space: cython.int, start: cython.ulonglong, end: cython.ulonglong
    ) -> cython.bint:
        """False too for a range of so many maps that looking at each would be slow."""
        scratch: StretchPointer = cython.address(self._recent[0])  # holds for no space yet
        _: cython.int
        for _ in range(64):
            scratch.last = ~0
            step: cython.int = self._map_at(self._roots[space], start, scratch)
            if step >= 0 and self._actions[step] != MAP_DATA:
                return False
            if self._map_at(self._code_roots[space], start, scratch) >= 0:
                return False
            if scratch.last >= end - 1:
                return True
            start = scratch.last + 1
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _map_at(self, node: cython.int, address: cython.ulonglong, stretch: StretchPointer) -> cython.int:
        """The step whose map holds the address, or -1. Narrows the stretch to the borders around it."""
        found: cython.int = -1
        while node:
            if self._nodes[node].address <= address:
                found = self._nodes[node].map
                stretch.first = max(stretch.first, self._nodes[node].address)
                node = self._nodes[node].right
            else:
                stretch.last = min(stretch.last, self._nodes[node].address - 1)
                node = self._nodes[node].left
        return found

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _with_map(
        self, root: cython.int, start: cython.ulonglong, end: cython.ulonglong, step: cython.int
    ) -> cython.int:
        if end <= start:
            return root
        scratch: StretchPointer = cython.address(self._recent[0])  # holds for no space yet
        resumed: cython.int = self._map_at(root, end, scratch)
        left: cython.int = self._join(self._below(root, start), self._new_node(start, 0, 0, step))
        right: cython.int = self._join(self._new_node(end, 0, 0, resumed), self._above(root, end))
        return self._join(left, right)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _below(self, node: cython.int, address: cython.ulonglong) -> cython.int:
        """The borders below the address, as a tree whose right edge is new."""
        while node and self._nodes[node].address >= address:
            node = self._nodes[node].left
        if not node:
            return 0
        right: cython.int = self._below(self._nodes[node].right, address)
        return self._new_node(self._nodes[node].address, self._nodes[node].left, right, self._nodes[node].map)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _above(self, node: cython.int, address: cython.ulonglong) -> cython.int:
        """The borders above the address, as a tree whose left edge is new."""
        while node and self._nodes[node].address <= address:
            node = self._nodes[node].right
        if not node:
            return 0
        left: cython.int = self._above(self._nodes[node].left, address)
        return self._new_node(self._nodes[node].address, left, self._nodes[node].right, self._nodes[node].map)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _join(self, low: cython.int, high: cython.int) -> cython.int:
        """Changes the two edges that meet, so they must be new."""
        if not low or not high:
            return low | high
        if self._priority(low) > self._priority(high):
            self._nodes[low].right = self._join(self._nodes[low].right, high)
            return low
        self._nodes[high].left = self._join(low, self._nodes[high].left)
        return high

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _priority(self, node: cython.int) -> cython.ulonglong:
        mixed: cython.ulonglong = (self._nodes[node].address ^ self._salt) * GOLDEN
        mixed = (mixed ^ mixed >> 32) * GOLDEN
        return (mixed ^ mixed >> 29) * GOLDEN

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _new_node(
        self, address: cython.ulonglong, left: cython.int, right: cython.int, step: cython.int
    ) -> cython.int:
        node: cython.int = self._used
        if node == len(self._nodes):
            with cython.gil:
                self._grow()
        self._nodes[node].address, self._nodes[node].map = address, step
        self._nodes[node].left, self._nodes[node].right = left, right
        self._used += 1
        return node

    @cython.cfunc
    @cython.exceptval(-1)  # type: ignore[no-untyped-call]
    def _grow(self) -> cython.int:
        if self._used >> 30:
            raise MemoryError("more than 2**30 borders of maps")
        old: Nodes = self._nodes
        self._nodes = np.zeros(2 * self._used, _NODE)
        self._nodes[: self._used] = old
        return 0


@cython.final
@cython.cclass
class Timeline:
    """The value that each key has at each moment: that of its latest entry up to then, or -1."""

    _keys: Ints
    _moments: Longs
    _values: Ints
    _recent: OutInts  # by the low bits of a key, the answer that `_count_until` gave last

    def __init__(
        self, keys: NDArray[np.int32], moments: NDArray[np.int64], values: NDArray[np.int32]
    ) -> None:
        """The entries must be in the order of their moments."""
        order = np.argsort(keys, kind="stable")
        self._keys, self._moments, self._values = keys[order], moments[order], values[order]
        self._recent = np.zeros(4096, np.int32)

    def at(self, keys: Ints, moments: Longs) -> NDArray[np.int32]:
        if len(keys) != len(moments):
            raise ValueError("keys and moments differ in length")
        result = np.empty(len(keys), np.int32)
        values: OutInts = result
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(keys)):
                key: cython.int = keys[i]
                count: cython.int = self._recent[key & 4095]
                if self._is_until(count, key, moments[i]) or not self._is_until(count - 1, key, moments[i]):
                    count = self._recent[key & 4095] = self._count_until(key, moments[i])
                values[i] = self._values[count - 1] if count and self._keys[count - 1] == key else -1
        return result

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _count_until(self, key: cython.int, moment: cython.longlong) -> cython.int:
        low: cython.int = 0
        high: cython.int = len(self._keys)
        while low < high:
            middle: cython.int = low + (high - low) // 2
            if self._is_until(middle, key, moment):
                low = middle + 1
            else:
                high = middle
        return low

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _is_until(self, entry: cython.int, key: cython.int, moment: cython.longlong) -> cython.bint:
        if not 0 <= entry < len(self._keys):
            return entry < 0
        found: cython.int = self._keys[entry]
        since: cython.longlong = self._moments[entry]
        return found < key or (found == key and since <= moment)
