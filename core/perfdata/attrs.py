"""perf_event_attr: what an event counts, and which fields its records have."""

import struct
from dataclasses import dataclass
from enum import IntFlag

from perftui.core.perfdata.cursor import ByteOrder

SMALLEST_ATTR = 64
_DEFAULT_DEPTH_LIMIT = 127
_LAYOUT = "IIQQQQ8sIIQQQQIiQIH"
_KNOWN_SIZE = struct.calcsize("<" + _LAYOUT)


class Field(IntFlag):
    """The bits of sample_type."""

    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    READ = 1 << 4
    CALLCHAIN = 1 << 5
    ID = 1 << 6
    CPU = 1 << 7
    PERIOD = 1 << 8
    STREAM_ID = 1 << 9
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    REGS_USER = 1 << 12
    STACK_USER = 1 << 13
    WEIGHT = 1 << 14
    DATA_SRC = 1 << 15
    IDENTIFIER = 1 << 16
    TRANSACTION = 1 << 17
    REGS_INTR = 1 << 18
    PHYS_ADDR = 1 << 19
    AUX = 1 << 20
    CGROUP = 1 << 21
    DATA_PAGE_SIZE = 1 << 22
    CODE_PAGE_SIZE = 1 << 23
    WEIGHT_STRUCT = 1 << 24


class ReadFormat(IntFlag):
    TOTAL_TIME_ENABLED = 1
    TOTAL_TIME_RUNNING = 2
    ID = 4
    GROUP = 8
    LOST = 16


class BranchFilter(IntFlag):
    USER = 1 << 0
    KERNEL = 1 << 1
    HV = 1 << 2
    ANY = 1 << 3
    ANY_CALL = 1 << 4
    ANY_RETURN = 1 << 5
    IND_CALL = 1 << 6
    ABORT_TX = 1 << 7
    IN_TX = 1 << 8
    NO_TX = 1 << 9
    COND = 1 << 10
    CALL_STACK = 1 << 11
    IND_JUMP = 1 << 12
    CALL = 1 << 13
    NO_FLAGS = 1 << 14
    NO_CYCLES = 1 << 15
    TYPE_SAVE = 1 << 16
    HW_INDEX = 1 << 17
    PRIV_SAVE = 1 << 18
    COUNTERS = 1 << 19


# The bit-fields in their order. Each has one bit, but for precise_ip, which has two.
_SWITCHES = """disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm
    freq inherit_stat enable_on_exec task watermark precise_ip mmap_data sample_id_all exclude_host
    exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid context_switch
    write_backward namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread
    remove_on_exec sigtrap defer_callchain defer_output"""


@dataclass(frozen=True, slots=True)
class Attr:
    type: int
    size: int
    config: int
    period: int  # or the frequency, with the switch freq
    fields: Field
    read_format: ReadFormat
    switches: frozendict[str, int]  # those that are not 0
    branch_filter: BranchFilter
    user_registers: int
    user_stack_size: int
    clock_id: int
    max_stack: int
    ids: tuple[int, ...]

    @property
    def depth_limit(self) -> int:
        """The most frames that the kernel puts in a chain."""
        return self.max_stack or _DEFAULT_DEPTH_LIMIT

    @property
    def has_stack_dumps(self) -> bool:
        return Field.REGS_USER | Field.STACK_USER in self.fields

    @property
    def has_lbr_stacks(self) -> bool:
        return Field.BRANCH_STACK in self.fields and BranchFilter.CALL_STACK in self.branch_filter

    @property
    def has_branches(self) -> bool:
        return Field.BRANCH_STACK in self.fields and not self.has_lbr_stacks

    @property
    def has_counter_values(self) -> bool:
        return Field.READ in self.fields and ReadFormat.ID in self.read_format


def parse_attr(data: bytes, ids: tuple[int, ...], order: ByteOrder) -> Attr:
    """Older attributes are shorter than ours and newer ones longer; missing fields are 0."""
    values = struct.unpack_from(order + _LAYOUT, data.ljust(_KNOWN_SIZE, b"\0"))
    kind, size, config, period, fields, read_format, switches = values[:7]
    branch_filter, registers, stack_size, clock_id, _, _, max_stack = values[11:]
    return Attr(
        kind,
        size,
        config,
        period,
        Field(fields),
        ReadFormat(read_format),
        _parse_switches(switches, order),
        BranchFilter(branch_filter),
        registers,
        stack_size,
        clock_id,
        max_stack,
        ids,
    )


def _parse_switches(data: bytes, order: ByteOrder) -> frozendict[str, int]:
    """A big-endian compiler fills bit-fields from the top of the word, a little-endian one from the bottom."""
    word = int.from_bytes(data, "little" if order == "<" else "big")
    values = {}
    used = 0
    for name in _SWITCHES.split():
        width = 2 if name == "precise_ip" else 1
        values[name] = word >> (used if order == "<" else 64 - used - width) & (1 << width) - 1
        used += width
    return frozendict({name: value for name, value in values.items() if value})
