"""The Profile: what was recorded, as columns.

Each table is a set of equally long arrays, and tables refer to each other by row number:

    Samples -> Traces -> Stacks -> Frames -> Functions -> binaries
                 '-> Threads, events
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag, auto
from functools import wraps
from weakref import WeakKeyDictionary

from perftui.core.arrays import I32, I64, U8, U64, Flags
from perftui.core.binary import Binary, Host
from perftui.core.errors import PerftuiError


class Mode(IntEnum):
    """The privilege level at which code ran."""

    USER = 0
    KERNEL = 1
    HYPERVISOR = 2


class FunctionKind(IntEnum):
    NAMED = 0
    INLINED = 1
    UNRESOLVED = 2  # one for each offset that no symbol holds


class Flaw(IntFlag):
    """Why a stack lacks its outer frames."""

    DEPTH_LIMIT = 1  # the kernel's limit, or --max-stack
    DUMP_ENDED = 2  # the copy of the stack was too short
    NO_UNWIND_RULE = 4  # the binary or its call frame information is missing


class BranchFlag(IntFlag):
    MISPREDICTED = 1
    PREDICTED = 2
    IN_TRANSACTION = 4
    ABORT = 8


class StackSource(Enum):
    NONE = auto()
    FRAME_POINTERS = auto()
    DWARF = auto()
    LBR = auto()


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    type: int  # of perf_event_attr, like config
    config: int
    leader: int  # the first event of its group; itself if it is in none
    group_name: str = ""  # on a leader, if the group was given one
    stack_source: StackSource = StackSource.NONE
    has_branches: bool = False  # LBR call stacks do not count
    has_every_branch: bool = (
        False  # no filter on the kind of branch, so code between two entries ran straight
    )
    has_time: bool = True
    lost_samples: int = 0

    @property
    def counts_nanoseconds(self) -> bool:
        """Whether it is cpu-clock or task-clock."""
        return self.type == 1 and self.config in (0, 1)


@dataclass(frozen=True, eq=False)
class Samples:
    """In file order, which is not time order."""

    time: I64  # nanoseconds; 0 if not recorded
    period: I64
    trace: I32

    def __len__(self) -> int:
        return len(self.trace)


@dataclass(frozen=True, eq=False)
class Traces:
    """What samples have in common. There are far fewer traces than samples, and most work is per trace."""

    event: I32
    thread: I32
    cpu: I32  # -1 if not recorded
    stack: I32  # the innermost node. A sample without a call chain has a stack of one frame
    flaws: U8

    def __len__(self) -> int:
        return len(self.stack)


@dataclass(frozen=True, eq=False)
class Threads:
    """A thread has one row for each name that it had."""

    pid: I32
    tid: I32
    comm: Sequence[str]

    def __len__(self) -> int:
        return len(self.tid)


@dataclass(frozen=True, eq=False)
class Stacks:
    """A prefix table. A node's parent is its caller, comes before it, and is -1 for an outermost frame."""

    parent: I32
    frame: I32

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True, eq=False)
class Frames:
    """Places in code. A place with inlined functions has one more frame for each of them."""

    address: U64  # as recorded, in the binary's terms; see core.binary
    is_return: Flags  # a return address: the call that it stands for holds `address - 1`
    function: I32
    host: I32  # for an inlined frame, the frame of the real function; else itself
    inline_depth: I32  # 0 for the real function, 1 for what was inlined into it, and so on

    def __len__(self) -> int:
        return len(self.function)

    @property
    def lookup_address(self) -> U64:
        """An address inside the instruction that each frame was executing."""
        return self.address - self.is_return


@dataclass(frozen=True, eq=False)
class Functions:
    """Distinct by binary, mode and start, not by name. Inlined ones are distinct by linkage name."""

    name: Sequence[str]  # UNRESOLVED: the offset, as 0x and 16 digits. INLINED: without "(inlined)"
    linkage_name: Sequence[str]  # empty if UNRESOLVED
    binary: I32
    mode: U8
    kind: U8
    start: U64  # address; 0 if INLINED
    size: U64  # 0 unless NAMED

    def __len__(self) -> int:
        return len(self.binary)


@dataclass(frozen=True, eq=False)
class Branches:
    """Distinct branch entries."""

    source: I32  # frame
    target: I32  # frame
    flags: U8
    cycles: I32  # since the branch before it; 0 if not recorded
    type: U8  # PERF_BR_*

    def __len__(self) -> int:
        return len(self.source)


@dataclass(frozen=True, eq=False)
class BranchStacks:
    """Sample i took the branches `entries[starts[i]:starts[i + 1]]`, newest first."""

    starts: I64
    entries: I32
    branches: Branches


@dataclass(frozen=True, slots=True)
class Recording:
    """Facts about the file as a whole. All of its text is printable."""

    path: str
    host: Host
    header: Sequence[str]  # the lines of --header, without "# "
    record_counts: frozendict[str, int]  # by perf's name for the type, such as MMAP2
    lost_samples: int = 0
    throttles: int = 0
    notices: Sequence[str] = ()  # what could not be read, a sentence each


@dataclass(frozen=True, eq=False)
class Profile:
    recording: Recording
    events: Sequence[Event]
    samples: Samples
    traces: Traces
    threads: Threads
    stacks: Stacks
    frames: Frames
    functions: Functions
    binaries: Sequence[Binary]
    has_stacks: bool  # call chains were recorded and loaded
    branch_stacks: BranchStacks | None = None

    def require_branches(self) -> BranchStacks:
        if self.branch_stacks is None:
            raise PerftuiError(f"{self.recording.path} has no branch stacks; record with perf record -b")
        return self.branch_stacks

    def require_cycles(self) -> None:
        if not self.require_branches().branches.cycles.any():
            raise PerftuiError(f"{self.recording.path} has no cycle counts: its CPU does not time branches")


def once_per_profile[T](derive: Callable[[Profile], T]) -> Callable[[Profile], T]:
    """Keeps a function's result for as long as its profile lives."""
    results: WeakKeyDictionary[Profile, T] = WeakKeyDictionary()

    @wraps(derive)
    def kept(profile: Profile) -> T:
        if profile not in results:
            results[profile] = derive(profile)
        return results[profile]

    return kept
