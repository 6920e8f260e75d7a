"""The optional sections of the header, which perf calls features."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from perftui.core.perfdata.cursor import ByteOrder, Cursor, Overrun, until_nul
from perftui.core.perfdata.records import CPUMODE_MASK, HEADER_SIZE, MISC_BUILD_ID_SIZE
from perftui.core.printable import printable


class Feature(IntEnum):
    TRACING_DATA = 1
    BUILD_ID = 2
    HOSTNAME = 3
    OSRELEASE = 4
    VERSION = 5
    ARCH = 6
    NRCPUS = 7
    CPUDESC = 8
    CPUID = 9
    TOTAL_MEM = 10
    CMDLINE = 11
    EVENT_DESC = 12
    BRANCH_STACK = 15
    PMU_MAPPINGS = 16
    GROUP_DESC = 17
    AUXTRACE = 18
    STAT = 19
    SAMPLE_TIME = 21
    CLOCKID = 23
    DIR_FORMAT = 24
    COMPRESSED = 27
    CPU_PMU_CAPS = 28
    CLOCK_DATA = 29
    PMU_CAPS = 31
    SIMPLEPERF_META_INFO = 129


class BuildId(NamedTuple):
    cpumode: int
    path: str
    id: bytes


class Group(NamedTuple):
    name: str
    leader: int
    members: int


class EventName(NamedTuple):
    name: str
    ids: tuple[int, ...]


class ClockReference(NamedTuple):
    """One moment on two clocks, in nanoseconds."""

    clock_id: int
    wall_time: int
    time: int


@dataclass(slots=True)
class Features:
    order: ByteOrder
    sections: dict[Feature, bytes] = field(default_factory=dict)
    damaged: set[Feature] = field(default_factory=set)  # those that turned out to be unreadable

    def read[T](self, feature: Feature, parse: Callable[[Cursor], T]) -> T | None:
        """None if the feature is absent or damaged."""
        if feature not in self.sections:
            return None
        try:
            return parse(Cursor(self.sections[feature], self.order))
        except Overrun:
            self.damaged.add(feature)
            return None

    def text(self, feature: Feature) -> str:
        return self.read(feature, text) or ""


def text(cursor: Cursor) -> str:
    return printable(cursor.string())


def texts(cursor: Cursor) -> list[str]:
    return [text(cursor) for _ in range(cursor.u32())]


def build_ids(cursor: Cursor) -> list[BuildId]:
    found = []
    while cursor.remaining:
        _, misc, size = cursor.unpack("IHH")
        entry = Cursor(cursor.take(size - HEADER_SIZE), cursor.order)
        _, padded, length = entry.unpack("i20sB3x")
        path = os.fsdecode(until_nul(entry.rest()))
        found.append(
            BuildId(misc & CPUMODE_MASK, path, padded[:length] if misc & MISC_BUILD_ID_SIZE else padded)
        )
    return found


def event_names(cursor: Cursor) -> list[EventName]:
    count, attr_size = cursor.unpack("II")
    found = []
    for _ in range(count):
        cursor.take(attr_size)
        id_count = cursor.u32()
        found.append(EventName(text(cursor), cursor.words(id_count)))
    return found


def groups(cursor: Cursor) -> list[Group]:
    return [Group(text(cursor), cursor.u32(), cursor.u32()) for _ in range(cursor.u32())]


def pmu_names(cursor: Cursor) -> dict[int, str]:
    return {cursor.u32(): text(cursor) for _ in range(cursor.u32())}


def capabilities(cursor: Cursor) -> dict[str, str]:
    return {text(cursor): text(cursor) for _ in range(cursor.u32())}


def pmu_capabilities(cursor: Cursor) -> list[tuple[dict[str, str], str]]:
    return [(capabilities(cursor), text(cursor)) for _ in range(cursor.u32())]


def clock_reference(cursor: Cursor) -> ClockReference:
    return ClockReference(*cursor.unpack("4xIQQ"))


def simpleperf_facts(cursor: Cursor) -> dict[str, bytes]:
    found = {}
    while cursor.remaining:
        key = printable(cursor.c_string())
        found[key] = cursor.c_string()
    return found


def tracepoint_names(cursor: Cursor) -> dict[int, str]:
    """By config, from the copies of tracefs's format files."""
    cursor.take(len(b"\x17\x08Dtracing"))
    cursor.c_string()  # the version
    cursor.unpack("BBI")  # byte order, size of a long, page size
    for _ in ("header_page", "header_event"):
        cursor.c_string()
        cursor.take(cursor.u64())
    found = dict(_formats(cursor, b"ftrace"))
    for _ in range(cursor.u32()):
        found.update(_formats(cursor, cursor.c_string()))
    return found


def _formats(cursor: Cursor, system: bytes) -> Iterator[tuple[int, str]]:
    for _ in range(cursor.u32()):
        match cursor.take(cursor.u64()).split(maxsplit=4):
            case [b"name:", name, b"ID:", number, *_] if number.isdigit() and len(number) < 20:
                yield int(number), printable(system + b":" + name)
