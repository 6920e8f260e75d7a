"""Translates the DWARF expressions of call frame information for the unwinding loop."""

from functools import cache

lazy from elftools.common.exceptions import DWARFError, ELFError
lazy from elftools.dwarf.dwarf_expr import DWARFExprParser
lazy from elftools.dwarf.structs import DWARFStructs

from perftui.core.unwind.layout import Op

type Instruction = tuple[Op, int]

_UNSUPPORTED = (Op.UNSUPPORTED, 0)
_PLAIN = frozendict(
    {op.name.lower(): (op, 0) for op in Op if op >= Op.DROP} | {"dup": (Op.PICK, 0), "over": (Op.PICK, 1)}
)


class Expressions:
    """The programs of all expressions that rules refer to, laid end to end."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self._positions: dict[bytes, int] = {}

    def position(self, expression: bytes) -> int:
        if expression not in self._positions:
            self._positions[expression] = len(self.instructions)
            self.instructions += [*_translate(expression), (Op.END, 0)]
        return self._positions[expression]


@cache
def _parser() -> DWARFExprParser:
    return DWARFExprParser(DWARFStructs(little_endian=True, dwarf_format=32, address_size=8))


def _translate(expression: bytes) -> list[Instruction]:
    try:
        operations = _parser().parse_expr(expression)
    except DWARFError, ELFError, KeyError, RecursionError:  # KeyError: an unknown opcode
        return [_UNSUPPORTED]
    instructions = [*_instructions(op.op_name.removeprefix("DW_OP_"), op.args) for op in operations]
    return [(op, operand % 2**64) for op, operand in instructions]


def _instructions(name: str, arguments: list[int]) -> list[Instruction]:
    if name.startswith("lit"):
        return [(Op.CONSTANT, int(name.removeprefix("lit")))]
    if name.startswith("const") and name.endswith(("u", "s")):
        return [(Op.CONSTANT, arguments[0])]
    if name.startswith("breg"):
        register = arguments[0] if name == "bregx" else int(name.removeprefix("breg"))
        return [(Op.REGISTER, register), (Op.CONSTANT, arguments[-1]), (Op.PLUS, 0)]
    if name == "plus_uconst":
        return [(Op.CONSTANT, arguments[0]), (Op.PLUS, 0)]
    return [_PLAIN.get(name, _UNSUPPORTED)]
