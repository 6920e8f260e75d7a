"""The records that change what a sample means: forks, exits, renames and maps, as columns."""

import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perftui.core.arrays import I32, Array
from perftui.core.perfdata import limits, records
from perftui.core.perfdata._scan import number_texts
from perftui.core.perfdata.cursor import ByteOrder, Cursor
from perftui.core.perfdata.layout import Layout
from perftui.core.perfdata.records import Record
from perftui.core.perfdata.stream import Window

CHANGE = np.dtype(
    [
        ("moment", np.int64),  # the time; in a recording without times, the rank in the file
        ("rank", np.int64),
        ("start", np.uint64),
        ("size", np.uint64),
        ("offset", np.uint64),
        ("kind", np.int32),  # the record's type
        ("misc", np.int32),  # for KSYMBOL, its flags
        ("pid", np.int32),
        ("tid", np.int32),
        ("parent_pid", np.int32),
        ("parent_tid", np.int32),
        ("text", np.int32),  # its number among the texts of this kind of record
    ],
    align=True,
)
KERNEL_PID = -1
KSYMBOL_REMOVED = 1
_PROT_EXEC = 4
_MAP_HUGETLB = 0x40000


type _Fields = dict[str, tuple[int, type[np.integer]]]  # the place and the type of each


class _Shape(NamedTuple):
    size: int  # of the part that every such record has, which the text follows
    fields: _Fields
    prefix: int = 0  # how many bytes before the text tell one file from another


_TASK: _Fields = {"pid": (8, np.int32), "tid": (12, np.int32)}
_MAP: _Fields = _TASK | {"start": (16, np.uint64), "size": (24, np.uint64), "offset": (32, np.uint64)}
_PARENT: _Fields = {"parent_pid": (12, np.int32), "tid": (16, np.int32), "parent_tid": (20, np.int32)}
_SHAPES = {
    Record.MMAP: _Shape(40, _MAP),
    Record.MMAP2: _Shape(72, _MAP, prefix=32),
    Record.COMM: _Shape(16, _TASK),
    Record.FORK: _Shape(24, _TASK | _PARENT),
    Record.EXIT: _Shape(24, _TASK | _PARENT),
    Record.KSYMBOL: _Shape(24, {"start": (8, np.uint64), "size": (16, np.uint32), "misc": (22, np.uint16)}),
}


class MappedFile(NamedTuple):
    path: str
    is_executable: bool
    is_huge: bool = False
    build_id: bytes = b""
    device: int = 0
    inode: int = 0
    inode_generation: int = 0


@dataclass(frozen=True, slots=True)
class Changes:
    rows: Array[np.void]  # of CHANGE, in the order in which they happened
    texts: dict[Record, list[bytes]]
    order: ByteOrder

    def mapped_file(self, kind: int, misc: int, text: int) -> MappedFile:
        """What an MMAP, MMAP2 or KSYMBOL row maps."""
        data = self.texts[Record(kind)][text]
        if kind != Record.MMAP2:
            return MappedFile(os.fsdecode(data), not misc & records.MISC_MMAP_DATA)
        cursor = Cursor(data, self.order)
        identity, protection, flags = cursor.unpack("24sII")
        file = MappedFile(
            os.fsdecode(cursor.rest()), bool(protection & _PROT_EXEC), bool(flags & _MAP_HUGETLB)
        )
        if not protection:  # recorders before Linux 3.16 left it out
            file = file._replace(is_executable=not misc & records.MISC_MMAP_DATA)
        if misc & records.MISC_MMAP_BUILD_ID:
            return file._replace(build_id=identity[4 : 4 + identity[0]])
        major, minor, inode, generation = Cursor(identity, self.order).unpack("IIQQ")
        device = os.makedev(major, minor) if max(major, minor) < 1 << 31 else 0
        return file._replace(device=device, inode=inode, inode_generation=generation)


class ChangeCollector:
    def __init__(self, layout: Layout, order: ByteOrder) -> None:
        self._layout = layout
        self._order = order
        self._parts: list[Array[np.void]] = [np.zeros(0, CHANGE)]
        self._count = 0
        self._texts: dict[Record, dict[bytes, int]] = {kind: {} for kind in _SHAPES}

    def add(self, window: Window) -> None:
        for kind in _SHAPES:
            if len(positions := window.positions(kind)):
                self._parts.append(self._decode(window, kind, positions))
                self._count += len(positions)
        if self._count > limits.CHANGES:
            raise window.extent.source.error(
                f"is over the limit of {limits.CHANGES:,} maps, forks, exits and renames"
            )

    def finish(self) -> Changes:
        rows = np.concatenate(self._parts)
        rows = rows.take(np.lexsort((rows["rank"], rows["moment"])))
        return Changes(rows, {kind: list(numbers) for kind, numbers in self._texts.items()}, self._order)

    def _decode(self, window: Window, kind: Record, positions: I32) -> Array[np.void]:
        shape = _SHAPES[kind]
        rows = np.zeros(len(positions), CHANGE)
        rows["moment"] = self._layout.trailers(window, positions, shape.size).moments
        rows["rank"] = positions.astype(np.int64) + window.rank
        rows["kind"] = kind
        rows["misc"] = window.misc(positions)
        rows["pid"] = KERNEL_PID
        for name, (at, number_type) in shape.fields.items():
            rows[name] = window.numbers(number_type, positions + at)
        if kind not in (Record.FORK, Record.EXIT):
            starts = positions + (shape.size - shape.prefix)
            rows["text"] = number_texts(
                window.data, starts, window.ends(positions), shape.prefix, self._texts[kind]
            )
        return rows
