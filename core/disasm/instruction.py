"""What disassembly yields, whatever the architecture."""

import re
from enum import Enum, auto
from typing import NamedTuple

_UNCONDITIONAL = re.compile(r"l?(jmp|call|ret)[lqw]?|(b|bl|blx|bx|pop|tb[bh])(\.w)?|(br|blr|ret)(a[ab]z?)?")


class Syntax(Enum):
    """How x86 is written. Other architectures have one way."""

    ATT = "att"
    INTEL = "intel"


class Flow(Enum):
    """Where execution goes after an instruction."""

    NEXT = auto()
    JUMP = auto()  # conditional or not
    CALL = auto()
    RETURN = auto()
    DATA = auto()  # no instruction: constants among the code, or bytes that cannot be told apart


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str  # with its prefixes
    operands: str
    flow: Flow = Flow.NEXT
    target: int | None = None  # of a direct jump or call; it is the last word of the operands
    reference: int | None = None  # the address of the data that it names

    @property
    def always_branches(self) -> bool:
        return self.flow is not Flow.NEXT and bool(_UNCONDITIONAL.fullmatch(self.mnemonic.rpartition(" ")[2]))


def unknown(address: int, encoding: bytes | memoryview) -> Instruction:
    """One instruction whose length is known, though capstone has no name for it."""
    return Instruction(address, len(encoding), "(unknown)", encoding.hex(" "))


def constant(address: int, data: bytes | memoryview) -> Instruction:
    """Little-endian data among the code."""
    if directive := {2: ".short", 4: ".word"}.get(len(data)):
        value = int.from_bytes(data, "little")
        return Instruction(address, len(data), directive, f"0x{value:0{2 * len(data)}x}", Flow.DATA)
    return Instruction(address, len(data), ".byte", ", ".join(f"0x{byte:02x}" for byte in data), Flow.DATA)
