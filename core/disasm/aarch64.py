"""AArch64."""

import re

import capstone

from perftui.core.disasm.engine import decoder
from perftui.core.disasm.instruction import Flow, Instruction, constant, unknown

_SIZE = 4
_JUMP = re.compile(r"b|bc?\.\w+|br(a[ab]z?)?|[ct]bn?z")
_CALL = re.compile(r"bl|blr(a[ab]z?)?")
_RETURN = re.compile(r"e?ret(a[ab])?")
_LAST_NUMBER = re.compile(r"#(\w+)$")
_SUM = re.compile(r"x\d+, x(\d+), #(\w+)$")
_MEMORY = re.compile(r"\[x(\d+)(?:, #(\w+))?\]$")
_REGISTER = re.compile(r"\b[wx](\d+)")


def disassemble(data: memoryview, start: int) -> list[Instruction]:
    decode = decoder(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    instructions: list[Instruction] = []
    pages: dict[str, int] = {}  # by register number: what adrp left there
    offset = 0
    while offset < len(data):
        for address, size, mnemonic, operands in decode(data[offset:], start + offset):
            instruction = _describe(address, mnemonic, operands, pages)
            _track_pages(instruction, pages)
            instructions.append(instruction)
            offset += size
        if refused := data[offset : offset + _SIZE]:
            instructions.append((unknown if len(refused) == _SIZE else constant)(start + offset, refused))
            pages.clear()
            offset += len(refused)
    return instructions


def _describe(address: int, mnemonic: str, operands: str, pages: dict[str, int]) -> Instruction:
    if _RETURN.fullmatch(mnemonic):
        return Instruction(address, _SIZE, mnemonic, operands, Flow.RETURN)
    for flow, pattern in ((Flow.JUMP, _JUMP), (Flow.CALL, _CALL)):
        if pattern.fullmatch(mnemonic):
            return Instruction(address, _SIZE, mnemonic, operands, flow, _last_number(operands))
    return Instruction(address, _SIZE, mnemonic, operands, reference=_reference(mnemonic, operands, pages))


def _last_number(operands: str) -> int | None:
    found = _LAST_NUMBER.search(operands)
    return int(found[1], 0) if found else None


def _reference(mnemonic: str, operands: str, pages: dict[str, int]) -> int | None:
    if mnemonic in ("adr", "ldr", "ldrsw") and "[" not in operands:
        return _last_number(operands)
    found = (_SUM if mnemonic == "add" else _MEMORY).search(operands)
    if found and found[1] in pages:
        return pages[found[1]] + int(found[2] or "0", 0)
    return None


def _track_pages(instruction: Instruction, pages: dict[str, int]) -> None:
    """An address takes two instructions: adrp for its page, and a later one for the rest."""
    mnemonic, operands = instruction.mnemonic, instruction.operands
    if instruction.flow in (Flow.CALL, Flow.RETURN) or mnemonic == "b" or mnemonic.startswith("br"):
        pages.clear()
    elif mnemonic == "adrp":
        pages[_REGISTER.findall(operands)[0]] = _last_number(operands) or 0
    elif pages and instruction.flow is Flow.NEXT:
        for register in _REGISTER.findall(_possibly_written(mnemonic, operands)):
            pages.pop(register, None)


def _possibly_written(mnemonic: str, operands: str) -> str:
    if "]!" in operands or "], " in operands:
        return operands
    if mnemonic.startswith(("str", "stp", "cmp", "tst")):
        return ""
    return operands.partition("[" if "[" in operands else ",")[0]
