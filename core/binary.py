"""What the rest of the program may ask about a piece of mapped code. `core.symbols` answers.

An *offset* is what a recording gives: a position in the mapped file. For the kernel, its modules,
BPF programs, `perf-PID.map` code and unmapped code it is the run-time address itself.
An *address* is in the binary's own terms, as objdump prints it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from perftui.core.arrays import I32, U64

# Ends the name of JIT code at an address that other code held earlier, when nothing says which one ran.
REUSED_SUFFIX = " (or older code)"


class BinaryKind(Enum):
    FILE = auto()  # an executable or a shared library
    KERNEL = auto()
    MODULE = auto()
    BPF = auto()  # one program from a KSYMBOL record; the path is its name
    VDSO = auto()
    JIT = auto()  # anonymous executable memory of one process, named by perf-PID.map
    JITDUMP = auto()  # a jitdump file, mapped piece by piece where its code was loaded
    OTHER = auto()  # a map that holds no known code, such as [vsyscall]
    UNMAPPED = auto()


@dataclass(frozen=True, slots=True)
class BinaryRef:
    """What a recording says about a binary. Zero or empty means that it does not say."""

    kind: BinaryKind
    path: str  # as recorded, through os.fsdecode
    build_id: bytes = b""
    device: int = 0  # as os.makedev packs it
    inode: int = 0
    inode_generation: int = 0
    pid: int = 0  # the first process that mapped it
    mapped_at: int = 0  # FILE: when that was, on the recording's clock
    has_late_id: bool = False  # perf read `build_id` from the path when the recording had ended
    began: bool = False  # JIT: the process started during the recording, with a real FORK or exec
    exited: bool = False  # JIT: the recording holds its EXIT
    start: int = 0  # MODULE and BPF: the run-time address. KERNEL: that of `anchor`
    size: int = 0  # MODULE and BPF
    anchor: str = ""  # KERNEL: the symbol that tells how far it was relocated, such as _text


@dataclass(frozen=True, slots=True)
class Host:
    """What a recording says about the machine that made it. Zero or empty means that it does not say."""

    name: str = ""
    release: str = ""
    arch: str = ""  # as `uname -m` prints it
    started_at: float = 0  # seconds since the epoch
    ended_by: float = 0  # no earlier than the last sample: the file's date, unless the recording knows better
    first_sample_time: int = 0  # nanoseconds of the recording's clock, which starts near the boot
    last_sample_time: int = 0
    clock_id: int | None = None  # the POSIX clock of sample times; None for perf's own


class Symbol(NamedTuple):
    name: str  # as shown: demangled, without parameters, printable
    linkage_name: str  # as in the symbol table, printable
    start: int  # address
    size: int


class SourceFrame(NamedTuple):
    """One function that an address belongs to, and the place in that function's source."""

    function: str  # as Symbol.name
    linkage_name: str
    file: str  # the path at build time; empty if unknown
    line: int  # 0 if unknown


class Section(NamedTuple):
    address: int
    data: bytes | memoryview  # decompressed


class Code(NamedTuple):
    data: bytes
    arch: str  # x86_64, i386, aarch64, arm or thumb; any other name has no disassembler


class SourceStamp(NamedTuple):
    """What a binary knows about the source file that it was built from."""

    md5: bytes  # empty if the compiler stored none
    built_by: float  # the binary's date, in seconds since the epoch; 0 if unknown


@dataclass(frozen=True, slots=True)
class Problem:
    """Why addresses in a binary have no names."""

    reason: str
    searched: tuple[str, ...]  # each place, with what was wrong there
    remedy: str  # a command or a flag, quoted for the shell


class Binary(Protocol):
    """Every answer is computed on first use and kept. Any thread may ask; no method raises for a bad file."""

    @property
    def ref(self) -> BinaryRef: ...

    @property
    def name(self) -> str:
        """As the Shared Object column shows it: `libc.so.6`, `[kernel.kallsyms]`, `[JIT] tid 7`."""

    @property
    def problem(self) -> Problem | None:
        """Why it is missing, refused or stripped. None if its full symbol table was found."""

    def prefetch(self, *, lines: bool) -> None:
        """Starts to read the symbol table in the background, and the line table if asked to."""

    def addresses(self, offsets: U64) -> U64:
        """The address of each offset. Without a usable file, the offsets themselves."""

    def symbols_at(self, addresses: U64) -> I32:
        """The number of the symbol that holds each address, or -1. Data symbols count too."""

    def symbols(self, numbers: Sequence[int]) -> list[Symbol]: ...

    def source_frames(self, addresses: U64) -> list[tuple[SourceFrame, ...]]:
        """For each address: the functions inlined there, innermost first, then the one that holds them.

        Empty for an address that has no line information.
        """

    def source_stamp(self, file: str, address: int) -> SourceStamp:
        """For a file that `source_frames` named at this address."""

    def code(self, start: int, size: int) -> Code | None:
        """The machine code of a symbol. None if no file holds it."""

    def section(self, name: str) -> Section | None:
        """An ELF section, from the binary or else from its debug file."""


def is_program(binary: Binary) -> bool:
    """Whether it is an executable, and not a library or any other kind of code."""
    return binary.ref.kind is BinaryKind.FILE and not (binary.name.endswith(".so") or ".so." in binary.name)
