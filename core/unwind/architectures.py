"""What unwinding needs to know about each processor. Registers go by their DWARF numbers."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Architecture:
    """With only the first two fields, a stack is its first frame."""

    from_perf: frozendict[int, int]  # the register for each bit of perf's register mask
    pc: int = 0  # the last register that rules restore
    sp: int = -1
    fp: int = -1
    link: int = -1  # where a call leaves the return address; -1 if it pushes it
    sigreturn: bytes = b""  # the code that a signal handler returns to
    signal_context: frozendict[int, int] = frozendict()  # each register's offset from sp in that code
    call: re.Pattern[bytes] | None = None  # matches at the end of code that ends in a call

    @property
    def registers(self) -> int:
        return self.pc + 1

    @property
    def return_register(self) -> int:
        return self.link if self.link >= 0 else self.pc

    @property
    def can_unwind(self) -> bool:
        return self.sp >= 0


X86_64 = Architecture(
    from_perf=frozendict(enumerate([0, 3, 2, 1, 4, 5, 6, 7, 16])) | {16 + n: 8 + n for n in range(8)},
    pc=16,
    sp=7,
    fp=6,
    sigreturn=bytes.fromhex("48c7c00f000000 0f05"),  # mov $15, %rax; syscall
    signal_context=frozendict(
        (register, 40 + 8 * n) for n, register in enumerate([*range(8, 16), 5, 4, 6, 3, 1, 0, 2, 7, 16])
    ),
    call=re.compile(rb"(?s)(\xe8.{4}|\xff[\x10-\x17\x50-\x57\x90-\x97\xd0-\xd7].{0,5})\z"),
)

_VECTOR_GRANULES = 46  # frames that hold SVE registers are measured in these

AARCH64 = Architecture(
    from_perf=frozendict((n, n) for n in [*range(33), _VECTOR_GRANULES]),
    pc=32,
    sp=31,
    fp=29,
    link=30,
    sigreturn=bytes.fromhex("681180d2 010000d4"),  # mov x8, #139; svc #0
    signal_context=frozendict((n, 312 + 8 * n) for n in range(33)),
    call=re.compile(rb"(?s)([\x94-\x97]|\x3f[\xd6\xd7])\z"),  # bl; blr and its authenticating forms
)

# By how `uname -m` begins: the bit of the program counter in perf's register mask.
_PC_BITS = frozendict({"i386": 8, "i486": 8, "i586": 8, "i686": 8, "arm": 15, "ppc": 32, "s390": 33}) | {
    "riscv": 0,
    "loongarch": 0,
    "mips": 0,
}


def architecture(name: str) -> Architecture:
    """For a name as `uname -m` prints it."""
    if name in ("x86_64", "amd64"):
        return X86_64
    if name in ("aarch64", "arm64"):
        return AARCH64
    return Architecture(frozendict((bit, 0) for prefix, bit in _PC_BITS.items() if name.startswith(prefix)))
