"""32-bit Arm and Thumb. Their functions hold constants and jump tables, which must not be read as code."""

import re
from typing import NamedTuple

import capstone

from perftui.core.disasm.engine import decoder
from perftui.core.disasm.instruction import Flow, Instruction, constant, unknown


class InstructionSet(NamedTuple):
    mode: int
    shortest: int  # bytes. The program counter reads two such instructions ahead


ARM = InstructionSet(capstone.CS_MODE_ARM, 4)
THUMB = InstructionSet(capstone.CS_MODE_THUMB, 2)

_CONDITION = r"(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(\.[nw])?"
_JUMP = re.compile(rf"(b|bx|cbn?z|tb[bh]){_CONDITION}")
_CALL = re.compile(rf"blx?{_CONDITION}")
_LAST_NUMBER = re.compile(r"#(\w+)$")
_LITERAL = re.compile(r"\[pc(?:, #(-?\w+))?\]$")
_WORD = 4
_SWITCH = 6  # instructions, from the check of a switch's bounds to its jump
_FIRST_WIDE_THUMB = 0xE8  # the high byte from which a halfword starts a 32-bit instruction


def disassemble(data: memoryview, start: int, instruction_set: InstructionSet) -> list[Instruction]:
    decode = decoder(capstone.CS_ARCH_ARM, instruction_set.mode)
    instructions: list[Instruction] = []
    constants: dict[int, int] = {}  # address to size, learnt from the code that reads them
    offset = 0
    while offset < len(data):
        resumed_at = offset
        if start + offset not in constants:
            for address, size, mnemonic, operands in decode(data[offset:], start + offset):
                if not constants.keys().isdisjoint(range(address, address + size)):
                    break
                instructions.append(
                    _describe(Instruction(address, size, mnemonic, operands), instruction_set)
                )
                offset += size
                constants |= _literals(instructions[-1]) | _jump_table(instructions[-_SWITCH:], data[offset:])
        if offset == resumed_at:
            instructions.append(_skip(data[offset:], start + offset, constants, instruction_set))
            offset += instructions[-1].size
    return instructions


def _skip(
    data: memoryview, address: int, constants: dict[int, int], instruction_set: InstructionSet
) -> Instruction:
    if address in constants:
        return constant(address, data[: constants[address]])
    is_wide = len(data) >= _WORD and data[1] >= _FIRST_WIDE_THUMB and address + 2 not in constants
    size = _WORD if is_wide else instruction_set.shortest
    return unknown(address, data[:size]) if size <= len(data) else constant(address, data)


def _describe(instruction: Instruction, instruction_set: InstructionSet) -> Instruction:
    mnemonic, operands = instruction.mnemonic, instruction.operands
    flow = _flow(mnemonic, operands)
    number = _LAST_NUMBER.search(operands)
    if number and flow is not Flow.NEXT and mnemonic.startswith(("b", "cb")):
        return instruction._replace(flow=flow, target=int(number[1], 0))
    if literal := _LITERAL.search(operands):
        counter = (instruction.address + 2 * instruction_set.shortest) & -_WORD
        return instruction._replace(flow=flow, reference=counter + int(literal[1] or "0", 0))
    return instruction._replace(flow=flow)


def _flow(mnemonic: str, operands: str) -> Flow:
    if _JUMP.fullmatch(mnemonic):
        return Flow.RETURN if operands == "lr" else Flow.JUMP
    if _CALL.fullmatch(mnemonic):
        return Flow.CALL
    if operands.endswith("pc}") and mnemonic.startswith(("pop", "ldm")):
        return Flow.RETURN
    if operands.startswith("pc, "):
        return Flow.RETURN if operands.startswith(("pc, lr", "pc, [sp]")) else Flow.JUMP
    return Flow.NEXT


def _literals(instruction: Instruction) -> dict[int, int]:
    mnemonic, address = instruction.mnemonic, instruction.reference
    if address is None or address % _WORD or not mnemonic.startswith(("ldr", "vldr")):
        return {}
    is_double = mnemonic.startswith("ldrd") or instruction.operands.startswith("d")
    return _cells(address, _WORD * (1 + is_double), _WORD)


def _jump_table(recent: list[Instruction], following: memoryview) -> dict[int, int]:
    """The table after the last instruction, if that is the jump of a switch."""
    jump = recent[-1]
    if jump.flow is not Flow.JUMP or jump.target is not None:
        return {}
    table = jump.address + jump.size
    bounds = [_LAST_NUMBER.search(each.operands) for each in recent if each.mnemonic.startswith("cmp")]
    cases = int(bounds[-1][1], 0) + 1 if bounds and bounds[-1] else 0
    if jump.mnemonic.startswith("tb") and jump.operands.startswith("[pc"):
        entry_size = 1 if jump.mnemonic.startswith("tbb") else 2
        return _cells(table, _table_length(following[: cases * entry_size or None], entry_size), 2)
    if jump.mnemonic.startswith("ldr") and jump.operands.startswith("pc, [pc, r"):
        return _cells(table + _WORD, min(cases * _WORD, len(following)), _WORD)  # after the default's jump
    if any(each.mnemonic.startswith("adr") for each in recent):
        return _cells(table + table % _WORD, min(cases * _WORD, len(following)), _WORD)
    return {}


def _table_length(table: memoryview, entry_size: int) -> int:
    """Entries count halfwords forward from the table's start, so the table ends by the nearest case."""
    end, at = len(table), 0
    while at < end:
        case = 2 * int.from_bytes(table[at : at + entry_size], "little")
        at += entry_size
        if case < at:
            return at - entry_size
        end = min(end, case)
    return end


def _cells(start: int, length: int, size: int) -> dict[int, int]:
    return dict.fromkeys(range(start, start + length, size), size)
