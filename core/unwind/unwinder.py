"""Turns the registers and stack bytes of `--call-graph dwarf` samples into frames."""

from collections.abc import Callable

import numpy as np

from perftui.core.arrays import I32, I64, U8, U64, Flags
from perftui.core.binary import Binary
from perftui.core.unwind._walk import Walker
from perftui.core.unwind.architectures import architecture
from perftui.core.unwind.dumps import Dumps, Unwound
from perftui.core.unwind.expressions import Expressions
from perftui.core.unwind.layout import Column, Step
from perftui.core.unwind.rules import Rules

__all__ = ["Dumps", "Locate", "Unwinder", "Unwound"]

# From spaces and run-time addresses to binaries, -1 where nothing is mapped, and offsets.
type Locate = Callable[[I32, U64], tuple[I32, U64]]

CACHED_RULES = 200_000


class Unwinder:
    """Keeps the rules that it has looked up, so a space must always map the same. For one thread at a time."""

    def __init__(self, arch: str, locate: Locate, binary_of: Callable[[int], Binary]) -> None:
        self._arch = architecture(arch)
        self._locate = locate
        self._binary_of = binary_of
        self._rules_of: dict[int, Rules] = {}
        self._expressions = Expressions()
        self._walker = Walker(self._arch, CACHED_RULES)

    def unwind(self, window: U8, dumps: Dumps) -> Unwound:
        """The user frames of a batch of samples. The result does not refer to the window."""
        self._walker.begin(window, dumps)
        while wanted := self._walker.run():
            self._walker.learn(self._look_up(*wanted), self._expressions.instructions)
        return self._walker.finish()

    def _look_up(self, spaces: I32, addresses: U64, guessed: Flags) -> I64:
        binaries, offsets = self._locate(spaces, addresses)
        found = np.zeros((len(addresses), Column.REGISTERS + self._arch.registers), np.int64)
        order = np.argsort(binaries)
        for rows in np.split(order, np.flatnonzero(np.diff(binaries[order])) + 1):
            number = int(binaries[rows[0]])
            if number < 0:
                found[rows, Column.STEP] = Step.NOT_A_FRAME
                continue
            if number not in self._rules_of:
                self._rules_of[number] = Rules(self._binary_of(number), self._arch)
            rules = self._rules_of[number]
            found[rows] = rules.at(rules.binary.addresses(offsets[rows]), guessed[rows], self._expressions)
        return found
