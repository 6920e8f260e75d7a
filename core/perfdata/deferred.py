"""User call chains that the kernel wrote later than their samples, on its way back to user space."""

import numpy as np

from perftui.core._intern import Interner
from perftui.core.arrays import I32, I64, U64, spans
from perftui.core.perfdata.layout import Layout
from perftui.core.perfdata.records import Record
from perftui.core.perfdata.stream import Window

_COOKIE_AT = 8
_COUNT_AT = 16
_ADDRESSES_AT = 24
_FIRST_MARKER = 2**64 - 4095


class DeferredChains:
    """Kept as a prefix table, so that memory follows the distinct chains."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._addresses = Interner()
        self._nodes = Interner()
        self._keys = Interner()  # a thread and a cookie
        self._found: list[tuple[I32, I32]] = []  # keys, and their innermost nodes

    def add(self, window: Window) -> None:
        positions = window.positions(Record.CALLCHAIN_DEFERRED)
        if not len(positions):
            return
        tids = self._layout.trailers(window, positions, _ADDRESSES_AT).tids
        counts = np.minimum(window.numbers(np.uint64, positions + _COUNT_AT), 1 << 16).astype(np.int64)
        window.require(positions, _ADDRESSES_AT + 8 * counts)
        starts = spans(counts)
        places = np.repeat(positions + _ADDRESSES_AT - 8 * starts[:-1], counts) + 8 * np.arange(starts[-1])
        addresses = window.numbers(np.uint64, places)
        is_frame = addresses < _FIRST_MARKER
        items = self._addresses.intern(np.zeros(is_frame.sum(), np.int32), addresses[is_frame])
        keys = self._keys.intern(tids, window.numbers(np.uint64, positions + _COOKIE_AT))
        self._found.append((keys, self._nodes.intern_paths(spans(is_frame)[starts], items)))

    def finish(self) -> DeferredTable | None:
        if not self._found:
            return None
        leaves = np.full(len(self._keys) + 1, -1, np.int32)
        for keys, nodes in self._found:
            leaves[keys] = nodes
        parents, items = self._nodes.pairs()
        return DeferredTable(self._keys, leaves, parents, self._addresses.pairs()[1][items])


class DeferredTable:
    def __init__(self, keys: Interner, leaves: I32, parents: I32, addresses: U64) -> None:
        self._keys = keys
        self._leaves = leaves  # by key; the last stands for every key that has no chain
        self._parents = parents
        self._addresses = addresses

    def chains(self, tids: I32, cookies: U64) -> tuple[I64, U64]:
        """Where each sample's chain starts, and their addresses, innermost first. Cookie 0 has none."""
        rows = np.flatnonzero(cookies)
        nodes = self._leaves.take(self._keys.intern(tids[rows], cookies[rows]), mode="clip")
        depths = np.zeros(len(cookies), np.int64)
        levels = []
        while len(rows := rows[nodes >= 0]):
            nodes = nodes[nodes >= 0]
            levels.append((rows, nodes))
            depths[rows] += 1
            nodes = self._parents[nodes]
        starts = spans(depths)
        addresses = np.empty(starts[-1], np.uint64)
        for level, (rows, nodes) in enumerate(levels):
            addresses[starts[rows] + level] = self._addresses[nodes]
        return starts, addresses
