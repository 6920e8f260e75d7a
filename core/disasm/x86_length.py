"""The length of x86 instructions that are newer than capstone.

New instructions go into a few regular encodings, so their length follows from their form.
"""

LONGEST = 15

_PREFIXES = frozenset(b"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3")
_REX = frozenset(range(0x40, 0x50))
_ADDRESS_SIZE = 0x67
_VEX2, _VEX3, _EVEX = 0xC5, 0xC4, 0x62
_MAP_0F_WITH_IMMEDIATE = frozenset(b"\x70\x71\x72\x73\xc2\xc4\xc5\xc6")
# System instructions, hints, fences and traps: the rows of map 0F that still gain members.
_OPEN_0F_GROUPS = frozenset(b"\x00\x01\x0d\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\xae\xb9\xc7\xff")
_IMMEDIATE_BY_MAP = {2: 0, 3: 1, 5: 0, 6: 0, 7: 4}


def instruction_length(data: bytes, bits: int) -> int | None:
    """The length of the instruction that starts the data. None if its form is unknown or it is cut off."""
    padded = data[:LONGEST].ljust(2 * LONGEST, b"\0")
    opcode = 0
    while padded[opcode] in _PREFIXES or (bits == 64 and padded[opcode] in _REX):
        opcode += 1
    form = _form(padded[opcode:], bits)
    if form is None or (bits == 32 and _ADDRESS_SIZE in padded[:opcode]):
        return None
    opcode_length, immediate = form
    operand = opcode + opcode_length
    length = operand + _operand_length(padded[operand], padded[operand + 1]) + immediate
    return length if length <= min(len(data), LONGEST) else None


def _form(code: bytes, bits: int) -> tuple[int, int] | None:
    """How many bytes come before the ModRM byte, and how many make the immediate."""
    first, second = code[:2]
    if first == 0x0F:
        if second in (0x38, 0x3A):
            return 3, int(second == 0x3A)
        return (2, 0) if second in _OPEN_0F_GROUPS else None
    if first not in (_VEX2, _VEX3, _EVEX) or (bits == 32 and second < 0xC0):
        return None
    length, opcode_map = {_VEX2: (3, 1), _VEX3: (4, second & 0x1F), _EVEX: (5, second & 0x07)}[first]
    if opcode_map == 1:
        return length, int(code[length - 1] in _MAP_0F_WITH_IMMEDIATE)
    return (length, _IMMEDIATE_BY_MAP[opcode_map]) if opcode_map in _IMMEDIATE_BY_MAP else None


def _operand_length(modrm: int, sib: int) -> int:
    """ModRM, SIB and displacement together."""
    mode, register = modrm >> 6, modrm & 7
    if mode == 3:
        return 1
    has_sib = register == 4
    has_no_base = mode == 0 and (sib & 7 if has_sib else register) == 5
    return 1 + has_sib + (4 if has_no_base else (0, 1, 4)[mode])
