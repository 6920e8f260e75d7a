"""jit-PID.dump: a JIT compiler's log of the code that it loads and moves, with times, bytes and lines.

The format is in tools/perf/Documentation/jitdump-specification.txt of the Linux source.
An address in this binary is the position of a code byte in the file.
"""

import os
import struct
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from perftui.core.arrays import I64, U64
from perftui.core.binary import BinaryRef, Code, Host, SourceFrame, SourceStamp, Symbol
from perftui.core.printable import printable
from perftui.core.symbols.contents import Contents, Found, Trail, quoted
from perftui.core.symbols.elf import arch_name
from perftui.core.symbols.files import Log, Unusable
from perftui.core.symbols.finder import Finder
from perftui.core.symbols.jit_table import JitTable

_BYTE_ORDERS = {b"DTiJ": "<", b"JiTD": ">"}
_CODE_LOAD, _CODE_MOVE, _DEBUG_INFO = 0, 1, 2
_ARCH_TIMESTAMP = 1
_HEADER_SIZE, _PREFIX_SIZE, _LOAD_SIZE, _MOVE_SIZE = 40, 16, 56, 64
_LONGEST_NAME = 1 << 16
_WINDOW = 1 << 22


class CodeLoads(NamedTuple):
    """From `time` on, the `size` bytes at `address` were those at `offset` in the file."""

    time: I64
    address: U64
    size: U64
    offset: U64

    @classmethod
    def of(cls, rows: Sequence[tuple[int, int, int, int]]) -> CodeLoads:
        times, address, size, offset = np.array(rows, np.uint64).reshape(-1, 4).T.copy()
        return cls(times.view(np.int64), address, size, offset)


class _Function(NamedTuple):
    offset: int
    size: int
    name: bytes
    lines: tuple[int, int]  # the offset and size of its debug record; (0, 0) if it has none


def find_jitdump(finder: Finder, ref: BinaryRef) -> Found:
    trail = Trail()
    path = ref.path.removesuffix(" (deleted)")
    name = os.path.basename(path)
    places = [finder.rooted(path), f"/proc/{ref.pid}/root{path}", name]
    for place in [*places, *(f"{folder}/{name}" for folder in finder.options.binary_dirs)]:
        if dump := trail.attempt(place, partial(_open, finder, ref)):
            reason = "its times are in another clock, so code at reused addresses has no name"
            return Found(dump, None if dump.is_complete else trail.problem(reason, "perf record -k 1"))
    remedy = f"--symfs DIR, with the dump at DIR{quoted(path)}"
    return Found(problem=trail.problem(trail.refusal or f"{path}: not found", remedy))


def _open(finder: Finder, ref: BinaryRef, path: str) -> JitDump:
    return JitDump(finder.open_log(ref, path), finder.host)


class JitDump(Contents):
    """Raises Unusable for another kind of file. A damaged or unfinished one is read up to that point."""

    def __init__(self, file: Log, host: Host) -> None:
        header = file.read(0, _HEADER_SIZE)
        if len(header) < _HEADER_SIZE or header[:4] not in _BYTE_ORDERS:
            raise Unusable("not a jitdump file")
        self._file = file
        self._order = _BYTE_ORDERS[header[:4]]
        header_size, machine, flags = struct.unpack(self._order + "8xII16xQ", header)
        # Runtimes stamp their records with the monotonic clock, unless the flag says otherwise.
        shares_clock = host.clock_id == time.CLOCK_MONOTONIC and not flags & _ARCH_TIMESTAMP
        self._arch = arch_name(machine)
        self._functions: list[_Function] = []
        loads = CodeLoads.of(list(self._read_loads(max(header_size, _HEADER_SIZE))))
        offsets, sizes = np.array([f[:2] for f in self._functions], np.uint64).reshape(-1, 2).T
        super().__init__(JitTable(offsets, sizes, self._names))
        if shares_clock:
            self.loads = loads
        else:
            function = offsets.searchsorted(loads.offset)
            in_memory = JitTable(loads.address, loads.size, lambda rows: self._names(function[rows]))
            sure = in_memory.uncontested()
            self.loads = CodeLoads(loads.time[sure] * 0, *(column[sure] for column in loads[1:]))
        self.is_complete = len(self.loads.time) == len(loads.time)

    def source_frames(self, addresses: U64) -> list[tuple[SourceFrame, ...]]:
        functions = {function.offset: function for function in self._functions}
        lines_of = cache(lambda start: self._lines(functions[start]))

        def frames(address: int, holder: Symbol | None) -> tuple[SourceFrame, ...]:
            lines = lines_of(holder.start) if holder else []
            if holder and (at := bisect_right(lines, address, key=lambda line: line[0])):
                return (SourceFrame(holder.name, holder.linkage_name, *lines[at - 1][1:]),)
            return ()

        return list(map(frames, addresses.tolist(), self._holders(addresses), strict=True))

    def source_stamp(self, file: str, address: int) -> SourceStamp:
        return SourceStamp(b"", self._file.status.st_mtime)

    def code(self, start: int, size: int) -> Code | None:
        data = self._file.read(start, size)
        return Code(data, self._arch) if data else None

    def _names(self, rows: I64) -> list[bytes]:
        return [self._functions[row].name for row in rows.tolist()]

    def _read_loads(self, start: int) -> Iterator[tuple[int, int, int, int]]:
        by_index: dict[int, _Function] = {}
        lines_by_address: dict[int, tuple[int, int]] = {}
        for kind, stamp, offset, size, window, at in self._records(start):
            if kind == _CODE_LOAD and size > _LOAD_SIZE:
                address, code_size, index = struct.unpack_from(self._order + "32xQQQ", window, at)
                name_end = window.find(0, at + _LOAD_SIZE, at + min(size, _LONGEST_NAME))
                if name_end >= 0 and 0 < code_size < size - (name_end - at):
                    lines = lines_by_address.pop(address, (0, 0))
                    name = window[at + _LOAD_SIZE : name_end]
                    by_index[index] = _Function(offset + name_end + 1 - at, code_size, name, lines)
                    self._functions.append(by_index[index])
                    yield stamp, address, code_size, by_index[index].offset
            elif kind == _CODE_MOVE and size >= _MOVE_SIZE:
                address, index = struct.unpack_from(self._order + "40xQ8xQ", window, at)
                if moved := by_index.get(index):
                    yield stamp, address, moved.size, moved.offset
            elif kind == _DEBUG_INFO and size >= 32:
                [address] = struct.unpack_from(self._order + "16xQ", window, at)
                lines_by_address[address] = offset, size

    def _records(self, offset: int) -> Iterator[tuple[int, int, int, int, bytes, int]]:
        """Kind, time, offset and size; then a window of the file that holds the record's start, and where."""
        prefix = struct.Struct(self._order + "IIQ")
        window, base = b"", offset
        while offset + _PREFIX_SIZE <= self._file.size:
            if base + len(window) < min(offset + _LONGEST_NAME, self._file.size):
                window, base = self._file.read(offset, _WINDOW), offset
                if len(window) < min(_WINDOW, self._file.size - offset):
                    return
            kind, size, stamp = prefix.unpack_from(window, offset - base)
            if not _PREFIX_SIZE <= size <= self._file.size - offset:
                return
            yield kind, stamp, offset, size, window, offset - base
            offset += size

    def _lines(self, function: _Function) -> list[tuple[int, str, int]]:
        """The address from which each file and line holds."""
        record = self._file.read(*function.lines)
        if len(record) < 32:
            return []
        base, count = struct.unpack_from(self._order + "16xQQ", record)
        lines: list[tuple[int, str, int]] = []
        at, file = 32, ""
        while len(lines) < count and (end := record.find(0, at + 16)) >= 0:
            address, line = struct.unpack_from(self._order + "QI", record, at)
            if record[at + 16 : end] != b"\xff":  # which stands for the file of the entry before
                file = printable(record[at + 16 : end])
            lines.append((function.offset + address - base, file, line))
            at = end + 1
        return sorted(lines, key=lambda line: line[0])
