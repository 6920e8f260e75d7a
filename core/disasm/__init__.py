"""Machine code to instructions, with their jump targets and data references."""

from perftui.core.binary import Code
from perftui.core.disasm.instruction import Flow, Instruction, Syntax
lazy from perftui.core.disasm import aarch64, arm, x86

__all__ = ["ARCHITECTURES", "Flow", "Instruction", "Syntax", "disassemble"]

ARCHITECTURES = ("x86_64", "i386", "aarch64", "arm", "thumb")


def disassemble(code: Code, start: int, syntax: Syntax = Syntax.ATT) -> list[Instruction]:
    """Every byte of the code is in exactly one instruction. Its architecture must be in ARCHITECTURES."""
    # capstone copies a buffer that is read-only, each time that decoding resumes.
    data = memoryview(bytearray(code.data))
    match code.arch:
        case "x86_64":
            return x86.disassemble(data, start, 64, syntax)
        case "i386":
            return x86.disassemble(data, start, 32, syntax)
        case "aarch64":
            return aarch64.disassemble(data, start)
        case "arm":
            return arm.disassemble(data, start, arm.ARM)
        case "thumb":
            return arm.disassemble(data, start, arm.THUMB)
    raise ValueError(f"no disassembler for {code.arch}")
