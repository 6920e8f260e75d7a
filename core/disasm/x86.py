"""x86-64 and i386."""

import heapq
import re
from functools import cache

import capstone

from perftui.core.disasm.engine import decoder
from perftui.core.disasm.instruction import Flow, Instruction, Syntax, constant, unknown
from perftui.core.disasm.x86_length import LONGEST, instruction_length

_MODES = {32: capstone.CS_MODE_32, 64: capstone.CS_MODE_64}
_SYNTAXES = {Syntax.ATT: capstone.CS_OPT_SYNTAX_ATT, Syntax.INTEL: capstone.CS_OPT_SYNTAX_INTEL}
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")
_LONG_DECIMAL = re.compile(r"(?<=\$)\d{19,}")  # how capstone writes immediates that have the top bit set
_RELATIVE = {
    Syntax.ATT: re.compile(r"(?<![:\w-])(-?\w*)\(%rip\)"),
    Syntax.INTEL: re.compile(r"(?<!:)\[rip((?: [-+] \w+)?)\]"),
}
# Memory operands with no base register and no segment. Programs are not loaded below 0x10000.
_ABSOLUTE = {
    Syntax.ATT: re.compile(r"(?:^|[ *])(-?0x[0-9a-f]{5,})(?:$|, |\(, )"),
    Syntax.INTEL: re.compile(r"(?<!:)\[(?:\w+\*\d )?((?:[-+] )?0x[0-9a-f]{5,})\]"),
}
_CUT_SHORT = ("ud0", "ud1")  # capstone leaves out their operands, and would read those as code
_X87 = range(0xD8, 0xE0)
_BYTES_PER_ROW = 8


def disassemble(data: memoryview, start: int, bits: int, syntax: Syntax) -> list[Instruction]:
    decode = decoder(capstone.CS_ARCH_X86, _MODES[bits], _SYNTAXES[syntax])
    address_mask = (1 << bits) - 1
    instructions: list[Instruction] = []
    targets = [start + len(data)]  # a heap of the places where an instruction is known to start
    offset = 0
    while offset < len(data):
        for address, size, mnemonic, operands in decode(data[offset:], start + offset):
            if mnemonic in _CUT_SHORT:
                break
            if "$1" in operands or "$9" in operands:
                operands = _LONG_DECIMAL.sub(lambda number: hex(int(number[0])), operands)
            flow = _flow(mnemonic)
            target = reference = None
            if flow in (Flow.JUMP, Flow.CALL) and _NUMBER.fullmatch(operands):
                target = int(operands, 0)
                heapq.heappush(targets, target)
            elif (reference := _reference(address + size, mnemonic, operands, syntax)) is not None:
                reference &= address_mask
            instructions.append(Instruction(address, size, mnemonic, operands, flow, target, reference))
            if len(instructions) > 1 and instructions[-2].mnemonic == "wait" and data[offset] in _X87:
                instructions[-2:] = [_with_wait(instructions[-1])]
            offset += size
        if offset < len(data):
            while targets[0] <= start + offset:
                heapq.heappop(targets)
            skipped = _skip(data[offset : targets[0] - start], start + offset, bits)
            instructions += skipped
            offset += sum(instruction.size for instruction in skipped)
    return instructions


def _with_wait(x87: Instruction) -> Instruction:
    """Assemblers write `wait; fnstsw` as the one instruction `fstsw`."""
    mnemonic = f"f{x87.mnemonic[2:]}" if re.match("fn(?!op)", x87.mnemonic) else f"wait {x87.mnemonic}"
    return x87._replace(address=x87.address - 1, size=x87.size + 1, mnemonic=mnemonic)


def _skip(data: memoryview, address: int, bits: int) -> list[Instruction]:
    """Steps over bytes that capstone refused. The data ends where an instruction is known to start."""
    if length := instruction_length(bytes(data[:LONGEST]), bits):
        return [unknown(address, data[:length])]
    # Decoding from any earlier byte could show instructions that are not there.
    rows = range(0, len(data), _BYTES_PER_ROW)
    return [constant(address + at, data[at : at + _BYTES_PER_ROW]) for at in rows]


@cache
def _flow(mnemonic: str) -> Flow:
    operation = mnemonic.rpartition(" ")[2]
    if operation.startswith(("j", "ljmp", "loop", "xbegin")):
        return Flow.JUMP
    if operation.startswith(("call", "lcall")):
        return Flow.CALL
    if operation.startswith(("ret", "lret", "iret", "sysret")):
        return Flow.RETURN
    return Flow.NEXT


def _reference(following: int, mnemonic: str, operands: str, syntax: Syntax) -> int | None:
    if "rip" in operands:
        found = _RELATIVE[syntax].search(operands)
        return following + int(found[1].replace(" ", "") or "0", 0) if found else None
    # Without a base register, lea is arithmetic as often as it is an address.
    if "0x" in operands and (found := _ABSOLUTE[syntax].search(operands)) and not mnemonic.startswith("lea"):
        return int(found[1].replace(" ", ""), 0)
    return None
