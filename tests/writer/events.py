"""Events, and the bytes of their attributes and samples. Nothing here comes from the reader under test."""

import struct
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

# The markers in a call chain.
HYPERVISOR, KERNEL, USER, DEFERRED = (2**64 - n for n in (32, 128, 512, 640))

FIELD_BITS = {
    "ip": 0,
    "tid": 1,
    "time": 2,
    "addr": 3,
    "read": 4,
    "chain": 5,
    "id": 6,
    "cpu": 7,
    "period": 8,
    "stream_id": 9,
    "raw": 10,
    "branches": 11,
    "registers": 12,
    "stack": 13,
    "weight": 14,
    "data_src": 15,
    "identifier": 16,
}
SWITCH_BITS = {"inherit": 1, "exclude_kernel": 5, "exclude_hv": 6, "sample_id_all": 18, "use_clockid": 25}
KNOWN_EVENTS = {
    "cycles": (0, 0),
    "instructions": (0, 1),
    "cache-misses": (0, 3),
    "branch-misses": (0, 5),
    "cpu-clock": (1, 0),
    "task-clock": (1, 1),
    "page-faults": (1, 2),
    "dummy": (1, 9),
}
ANY_BRANCH, CALL_STACK, HW_INDEX, COUNTERS = 1 << 3, 1 << 11, 1 << 17, 1 << 19
READ_TIMES, READ_ID, READ_GROUP, READ_LOST = 3, 4, 8, 16


class Mode(IntEnum):
    KERNEL = 1
    USER = 2
    HYPERVISOR = 3
    GUEST_KERNEL = 4
    GUEST_USER = 5


class Branch(NamedTuple):
    source: int
    target: int
    cycles: int = 0
    mispredicted: bool | None = False  # None sets neither flag
    type: int = 0
    abort: bool = False


def bit_fields(order, fields):
    """A word of (position, width, value), laid out as a compiler of that byte order would."""
    return sum(int(value) << (at if order == "<" else 64 - at - width) for at, width, value in fields)


def words(order, *values):
    return struct.pack(f"{order}{len(values)}Q", *values)


@dataclass(eq=False)
class Event:
    name: str
    type: int
    config: int
    ids: list[int]
    fields: set[str]
    switches: set[str] = field(default_factory=lambda: {"sample_id_all"})
    period: int = 1
    read_format: int = 0
    branch_filter: int = 0
    register_mask: int = 0
    max_stack: int = 0
    clock_id: int = 0

    def attr(self, order, size):
        fields = sum(1 << FIELD_BITS[name] for name in self.fields)
        switches = bit_fields(order, [(SWITCH_BITS[name], 1, 1) for name in self.switches])
        packed = struct.pack(
            f"{order}IIQQQQQ24xQQIi12xH",
            *(self.type, size, self.config, self.period, fields, self.read_format, switches),
            *(self.branch_filter, self.register_mask, 8192 * ("stack" in self.fields), self.clock_id),
            self.max_stack,
        )
        return packed.ljust(size, b"\0")[:size]

    def trailer(self, order, **values):
        if "sample_id_all" not in self.switches:
            return b""
        return self._fixed(order, ("tid", "time", "id", "stream_id", "cpu", "identifier"), **values)

    def sample(self, order, *, counts, chain, raw, branches, registers, stack, **values):
        names = ("identifier", "ip", "tid", "time", "addr", "id", "stream_id", "cpu", "period")
        parts = {
            "read": lambda: self._counts(order, counts),
            "chain": lambda: words(order, len(chain), *chain),
            "raw": lambda: _raw(order, raw),
            "branches": lambda: self._branches(order, branches),
            "registers": lambda: self._registers(order, registers),
            "stack": lambda: _stack(order, stack),
            "weight": lambda: words(order, 0),
            "data_src": lambda: words(order, 0),
        }
        rest = b"".join(make() for name, make in parts.items() if name in self.fields)
        return self._fixed(order, names, **values) + rest

    def _fixed(self, order, names, *, pid, tid, cpu=0, id=None, **values):
        number = next(iter(self.ids), 0) if id is None else id
        values |= {"id": number, "identifier": number}
        pairs = {"tid": struct.pack(f"{order}ii", pid, tid), "cpu": struct.pack(f"{order}I4x", cpu)}
        return b"".join(pairs.get(n) or words(order, values.get(n, 0)) for n in names if n in self.fields)

    def _counts(self, order, counts):
        times = [0] * (self.read_format & READ_TIMES).bit_count()
        lost = [0] * bool(self.read_format & READ_LOST)
        if self.read_format & READ_GROUP:
            return words(order, len(counts), *times, *[*(v, e.ids[0], *lost) for e, v in counts.items()])
        return words(order, counts[self], *times, self.ids[0], *lost)

    def _branches(self, order, branches):
        entries = []
        for branch in (Branch(*entry) for entry in branches):
            flags = [(0, 1, branch.mispredicted is True), (1, 1, branch.mispredicted is False)]
            flags += [(3, 1, branch.abort), (4, 16, branch.cycles), (20, 4, branch.type)]
            entries += [branch.source, branch.target, bit_fields(order, flags)]
        index = [0] * bool(self.branch_filter & HW_INDEX)
        counters = [0] * len(branches) * bool(self.branch_filter & COUNTERS)
        return words(order, len(branches), *index, *entries, *counters)

    def _registers(self, order, registers):
        if registers is None:
            return words(order, 0)
        return words(order, 2, *(registers.get(n, 0) for n in range(64) if self.register_mask >> n & 1))


def _raw(order, data):
    padded = data + bytes(-(len(data) + 4) % 8)
    return struct.pack(f"{order}I", len(padded)) + padded


def _stack(order, data):
    padded = data + bytes(-len(data) % 8)
    return words(order, len(padded)) + padded + words(order, len(data)) if data else words(order, 0)
