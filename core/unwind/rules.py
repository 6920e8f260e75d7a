"""Finds the rule for an address in a binary: from its call frame information, or else from its code."""

from functools import cached_property

import numpy as np

from perftui.core.arrays import I64, U64, Flags
from perftui.core.binary import Binary, BinaryKind, Section
from perftui.core.unwind._cfi import Table
from perftui.core.unwind.architectures import Architecture
from perftui.core.unwind.expressions import Expressions
from perftui.core.unwind.layout import HOW_BITS, HOW_MASK, Column, How, Step

_GENERATED = (BinaryKind.JIT, BinaryKind.JITDUMP)
_LONGEST_CALL = 7
_AARCH64_PLT_PUSH = bytes.fromhex("f07bbfa9")  # stp x16, x30, [sp, #-16]!


class Rules:
    """The rules of one binary. For one thread at a time."""

    def __init__(self, binary: Binary, arch: Architecture) -> None:
        self.binary = binary
        self._arch = arch
        self._tables: dict[str, Table | None] = {}

    def at(self, addresses: U64, guessed: Flags, expressions: Expressions) -> I64:
        """The rule at each address. A `guessed` one came from a frame pointer, and must follow a call."""
        if self.binary.ref.kind in _GENERATED:
            return blank_rules(self._arch, len(addresses), Step.FRAME_POINTER)
        if self.binary.ref.kind is BinaryKind.OTHER:  # the stack or the heap, where no call returns
            return blank_rules(self._arch, len(addresses), Step.NOT_A_FRAME)
        rules = self._described(".eh_frame", addresses, expressions)
        steps = rules[:, Column.STEP]
        if not (np.count_nonzero(steps != int(Step.CALL)) or np.count_nonzero(guessed)):
            return rules  # as nearly always, and this runs several times for each batch
        if len(rest := np.flatnonzero(steps == Step.UNKNOWN)):
            rules[rest] = self._described(".debug_frame", addresses[rest], expressions)
        # Where an AArch64 vdso describes its signal return at all, it leaves out the interrupted function.
        doubted = Step.SIGNAL if self._arch.link >= 0 else Step.UNKNOWN
        for i in np.flatnonzero((steps == Step.UNKNOWN) | (steps == doubted)).tolist():
            self._infer(rules[i], int(addresses[i]))
        for i in np.flatnonzero(guessed).tolist():
            if steps[i] != Step.SIGNAL and self._cannot_return_to(int(addresses[i]) + 1):
                steps[i] = Step.NOT_A_FRAME
        return rules

    def _described(self, section: str, addresses: U64, expressions: Expressions) -> I64:
        table = self._table(section)
        if not table:
            return blank_rules(self._arch, len(addresses), Step.UNKNOWN)
        rules = table.rules(addresses)
        _link_expressions(rules, table, expressions)
        return rules

    def _table(self, name: str) -> Table | None:
        if name not in self._tables:
            section = self.binary.section(name)
            self._tables[name] = section and Table(
                section.data, section.address, self._arch.registers, is_eh_frame=name == ".eh_frame"
            )
        return self._tables[name]

    def _infer(self, rule: I64, address: int) -> None:
        """Fills in the rule for code that has no call frame information."""
        if self._is_sigreturn(address):
            rule[:] = 0
            self._fill(rule, Step.SIGNAL, self._arch.pc, 0, self._arch.signal_context)
        elif rule[Column.STEP] != Step.UNKNOWN:
            return
        elif stubs := next((s for s in self._stubs if 0 <= address - s.address < len(s.data)), None):
            self._fill_stub(rule, stubs, address - stubs.address)
        elif self.binary.ref.kind is BinaryKind.VDSO or self._code(address, 1):
            # The vdso always keeps frame pointers. Nothing is known about a file that is missing.
            rule[Column.STEP] = Step.FRAME_POINTER

    def _fill_stub(self, rule: I64, stubs: Section, offset: int) -> None:
        """A PLT stub pushes nothing, unless it is on its way to the dynamic linker."""
        if self._arch.link >= 0:
            pushed = offset < 32 and _AARCH64_PLT_PUSH in bytes(stubs.data[:offset])
            self._fill(rule, Step.CALL, self._arch.link, 16 * pushed, frozendict())
            return
        if offset < 16 and stubs.data[:2] == b"\xff\x35":  # the header, which begins with a second push
            pushes = 2 if offset else 1
        else:
            pushes = int(bytes(stubs.data[offset : offset + 2]).startswith((b"\xe9", b"\xf2\xe9")))
        self._fill(rule, Step.CALL, self._arch.pc, 8 + 8 * pushes, frozendict({self._arch.pc: -8}))

    def _fill(self, rule: I64, step: Step, returns: int, size: int, saved: frozendict[int, int]) -> None:
        rule[Column.STEP] = step
        rule[Column.RETURN] = returns
        rule[Column.CFA_REGISTER] = self._arch.sp
        rule[Column.CFA_OFFSET] = size
        for register, offset in saved.items():
            rule[Column.REGISTERS + register] = offset << HOW_BITS | How.AT_OFFSET

    @cached_property
    def _stubs(self) -> list[Section]:
        names = (".plt", ".plt.sec", ".plt.got", ".iplt")
        return [section for name in names if (section := self.binary.section(name))]

    def _is_sigreturn(self, address: int) -> bool:
        """Whether a handler returns to the next byte, or one of the two instructions there was sampled."""
        code = self._arch.sigreturn
        system_call = 4 if self._arch.link >= 0 else 7
        return any(self._code(at, len(code)) == code for at in (address + 1, address, address - system_call))

    def _cannot_return_to(self, address: int) -> bool:
        before = self._code(address - _LONGEST_CALL, _LONGEST_CALL)
        return bool(before and self._arch.call and not self._arch.call.search(before))

    def _code(self, address: int, size: int) -> bytes:
        code = self.binary.code(address, size) if address >= 0 else None
        return code.data if code else b""


def blank_rules(arch: Architecture, count: int, step: Step) -> I64:
    rules = np.zeros((count, Column.REGISTERS + arch.registers), np.int64)
    rules[:, Column.STEP] = step
    return rules


def _link_expressions(rules: I64, table: Table, expressions: Expressions) -> None:
    """Makes entries point to translated expressions, in place of the section's."""
    entries = rules[:, Column.CFA_EXPRESSION :]
    rows, columns = (entries & HOW_MASK >= int(How.AT_EXPRESSION)).nonzero()
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        entry = int(entries[row, column])
        position = expressions.position(table.expression(entry >> HOW_BITS))
        entries[row, column] = position << HOW_BITS | entry & HOW_MASK
