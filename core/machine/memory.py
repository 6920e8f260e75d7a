"""What was mapped where, in every process and in the kernel, at every moment."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from perftui.core.arrays import I32, I64, U8, U64, Array, group
from perftui.core.binary import BinaryKind, BinaryRef
from perftui.core.machine._spaces import STEP, Spaces, Timeline
from perftui.core.machine.catalog import catalog
from perftui.core.perfdata import records
from perftui.core.perfdata.changes import KERNEL_PID, KSYMBOL_REMOVED, Changes
from perftui.core.perfdata.features import BuildId
from perftui.core.perfdata.records import Record

EITHER_MODE = 3  # for an address that may be the kernel's or the process's
_TOP = np.uint64(2**64 - 1)
_KERNEL = -2  # in place of a pid; samples from no process have -1


class Action(IntEnum):
    MAP = 0
    MAP_ANONYMOUS = 1
    LOAD_CODE = 2
    FORK = 3
    EXEC = 4
    MAP_DATA = 5


class Loads(Protocol):
    """The pieces of code that a jitdump file describes."""

    @property
    def time(self) -> I64: ...
    @property
    def address(self) -> U64: ...
    @property
    def size(self) -> U64: ...
    @property
    def offset(self) -> U64: ...


class Views(NamedTuple):
    """The maps that each of some samples saw."""

    user: I32
    kernel: I32


class Places(NamedTuple):
    tags: I32  # (binary + 1) << 3 | mode << 1 | is_return
    offsets: U64


class _History(NamedTuple):
    steps: Array[np.void]  # with pids for processes
    moments: I64
    ranks: I64


class Memory:
    """For one thread at a time."""

    def __init__(
        self, changes: Changes, build_ids: Iterable[BuildId], code_loads: Callable[[BinaryRef], Loads]
    ) -> None:
        rows = _host_maps(changes.rows)
        self.refs, binaries, biases = catalog(changes, rows, build_ids)
        maps = _maps(rows, self.refs, binaries, biases)
        parts = [maps, _forks(changes.rows), _execs(changes.rows), *_code(maps, self.refs, code_loads)]
        steps, moments, ranks = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.lexsort((ranks, moments))
        steps = steps.take(order)
        self._timeline = Timeline(
            steps["process"].copy(), moments[order], np.arange(len(steps), dtype=np.int32)
        )
        processes, firsts = group(np.concatenate([steps["process"], steps["parent"]]))
        steps["parent"] = np.where(steps["parent"] < 0, -1, processes[len(steps) :])
        steps["process"] = processes[: len(steps)]
        self._spaces = Spaces(steps, len(firsts))

    def views(self, pids: I32, moments: I64) -> Views:
        kernel = np.full(len(pids), _KERNEL, np.int32)
        return Views(self._timeline.at(pids, moments), self._timeline.at(kernel, moments))

    def locate(self, views: Views, starts: I64, addresses: U64, kinds: U8) -> Places:
        """Sample i has the addresses from `starts[i]` to `starts[i + 1]`. A kind is `mode << 1 | is_return`."""
        return Places(*self._spaces.locate(starts, views.user, views.kernel, addresses, kinds))

    def same_code(self, spaces: I32) -> I32:
        """Spaces that map the same code as those given. There are far fewer, since heaps grow all the time."""
        return self._spaces.same_code(spaces)

    def newly_hit(self) -> list[int]:
        """The binaries in which a first address has been found since the last call."""
        return self._spaces.newly_hit()

    def locate_user(self, spaces: I32, addresses: U64) -> tuple[I32, U64]:
        """The binary, or -1, and the offset of each address, in its own one of `Views.user`."""
        starts = np.arange(len(spaces) + 1)
        tags, offsets = self._spaces.locate(
            starts, spaces, spaces, addresses, np.zeros(len(spaces), np.uint8)
        )
        return (tags >> 3) - 1, offsets


def _history(rows: Array[np.void], action: Action) -> _History:
    steps = np.zeros(len(rows), STEP)
    steps["action"], steps["process"], steps["parent"], steps["binary"] = action, rows["pid"], -1, -1
    return _History(steps, rows["moment"].copy(), rows["rank"].copy())


def _host_maps(rows: Array[np.void]) -> Array[np.void]:
    is_symbol = rows["kind"] == Record.KSYMBOL
    cpumode = rows["misc"] & records.CPUMODE_MASK
    is_guest = (cpumode == records.CPUMODE_GUEST_KERNEL) | (cpumode == records.CPUMODE_GUEST_USER)
    is_map = (rows["kind"] == Record.MMAP) | (rows["kind"] == Record.MMAP2)
    keep = is_symbol | (is_map & ~is_guest)
    maps: Array[np.void] = rows[keep]
    maps["pid"][cpumode[keep] == records.CPUMODE_KERNEL] = KERNEL_PID
    return maps


def _maps(rows: Array[np.void], refs: list[BinaryRef], binaries: I32, biases: U64) -> _History:
    history = steps, moments, ranks = _history(rows, Action.MAP)
    is_anonymous, is_data, is_image = (
        np.array([ref.kind is kind for ref in refs], np.bool)[binaries]
        for kind in (BinaryKind.JIT, BinaryKind.OTHER, BinaryKind.KERNEL)
    )
    is_removal = (rows["kind"] == Record.KSYMBOL) & (rows["misc"] & KSYMBOL_REMOVED != 0)
    steps["action"][is_anonymous] = Action.MAP_ANONYMOUS
    steps["action"][is_data] = Action.MAP_DATA
    steps["process"][rows["pid"] == KERNEL_PID] = _KERNEL
    steps["binary"], steps["bias"] = np.where(is_removal, -1, binaries), biases
    steps["start"], steps["end"] = rows["start"], _ends(rows["start"], rows["size"])
    # A recorder that may not see kernel addresses gives the kernel no place, and old ones give it every
    # address that follows, so modules must come after it.
    steps["end"][is_image & (rows["size"] == 0)] = _TOP
    moments[is_image], ranks[is_image] = 0, -1
    return history


def _ends(starts: U64, sizes: U64) -> U64:
    ends: U64 = starts + np.minimum(sizes, _TOP - starts)
    return ends


def _forks(rows: Array[np.void]) -> _History:
    """A new thread shares its process's maps, so only a new process matters."""
    rows = rows[
        (rows["kind"] == Record.FORK) & (rows["pid"] == rows["tid"]) & (rows["pid"] != rows["parent_pid"])
    ]
    history = _history(rows, Action.FORK)
    history.steps["parent"] = np.where(rows["misc"] & records.MISC_ALREADY_RUNNING, -1, rows["parent_pid"])
    return history


def _execs(rows: Array[np.void]) -> _History:
    return _history(
        rows[(rows["kind"] == Record.COMM) & (rows["misc"] & records.MISC_EXEC != 0)], Action.EXEC
    )


def _code(
    maps: _History, refs: list[BinaryRef], code_loads: Callable[[BinaryRef], Loads]
) -> Iterable[_History]:
    """A process announces its jitdump file by mapping it."""
    is_dump = np.array([ref.kind is BinaryKind.JITDUMP for ref in refs] + [False])
    announcements = np.flatnonzero(is_dump[maps.steps["binary"]])
    for row in announcements[group(maps.steps["binary"][announcements])[1]]:
        loads = code_loads(refs[maps.steps["binary"][row]])
        steps = np.repeat(maps.steps[row : row + 1], len(loads.time))
        steps["action"], steps["bias"] = Action.LOAD_CODE, loads.offset - loads.address
        steps["start"], steps["end"] = loads.address, _ends(loads.address, loads.size)
        yield _History(steps, np.maximum(loads.time, maps.moments[row]), np.full(len(steps), maps.ranks[row]))
