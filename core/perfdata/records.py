"""The numbers that the file format gives to record types and their flags."""

from enum import IntEnum

HEADER_SIZE = 8  # u32 type, u16 misc, u16 size

# The low bits of misc say where the CPU was.
CPUMODE_MASK = 7
CPUMODE_KERNEL = 1
CPUMODE_GUEST_KERNEL = 4
CPUMODE_GUEST_USER = 5

# Its high bits mean something else for each type.
MISC_MAPS_INCOMPLETE = 1 << 12
MISC_MMAP_DATA = 1 << 13
MISC_ALREADY_RUNNING = 1 << 13
MISC_EXEC = 1 << 13
MISC_MMAP_BUILD_ID = 1 << 14
MISC_BUILD_ID_SIZE = 1 << 15
MISC_FILTERED_BY_BPF = 1 << 15


class Record(IntEnum):
    """Named as `perf report --stats` names them. Types from 64 are perf's own, and have no time."""

    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    THROTTLE = 5
    UNTHROTTLE = 6
    FORK = 7
    READ = 8
    SAMPLE = 9
    MMAP2 = 10
    AUX = 11
    ITRACE_START = 12
    LOST_SAMPLES = 13
    SWITCH = 14
    SWITCH_CPU_WIDE = 15
    NAMESPACES = 16
    KSYMBOL = 17
    BPF_EVENT = 18
    CGROUP = 19
    TEXT_POKE = 20
    AUX_OUTPUT_HW_ID = 21
    CALLCHAIN_DEFERRED = 22
    ATTR = 64
    EVENT_TYPE = 65
    TRACING_DATA = 66
    BUILD_ID = 67
    FINISHED_ROUND = 68
    ID_INDEX = 69
    AUXTRACE_INFO = 70
    AUXTRACE = 71
    AUXTRACE_ERROR = 72
    THREAD_MAP = 73
    CPU_MAP = 74
    STAT_CONFIG = 75
    STAT = 76
    STAT_ROUND = 77
    EVENT_UPDATE = 78
    TIME_CONV = 79
    FEATURE = 80
    COMPRESSED = 81
    FINISHED_INIT = 82
    COMPRESSED2 = 83
    BPF_METADATA = 84


def record_name(kind: int) -> str:
    return Record(kind).name if kind in Record else "UNKNOWN"
