"""Turns the registers and stack bytes of `--call-graph dwarf` samples into frames."""

from collections.abc import Callable

import numpy as np

from perftui.core.arrays import I32, I64, U8, U64, Flags
from perftui.core.binary import Binary
from perftui.core.unwind._walk import Walker
from perftui.core.unwind.architectures import architecture
from perftui.core.unwind.dumps import Dumps, Unwound
from perftui.core.unwind.expressions import Expressions
from perftui.core.unwind.layout import Step
from perftui.core.unwind.rules import Rules, blank_rules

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
        if not np.count_nonzero(binaries != binaries[0]):
            return self._rules_in(int(binaries[0]), offsets, guessed)
        found = blank_rules(self._arch, len(addresses), Step.UNKNOWN)
        for number in set(binaries.tolist()):
            [rows] = (binaries == number).nonzero()
            found[rows] = self._rules_in(number, offsets[rows], guessed[rows])
        return found

    def _rules_in(self, binary: int, offsets: U64, guessed: Flags) -> I64:
        if binary < 0:
            return blank_rules(self._arch, len(offsets), Step.NOT_A_FRAME)
        if binary not in self._rules_of:
            self._rules_of[binary] = Rules(self._binary_of(binary), self._arch)
        rules = self._rules_of[binary]
        return rules.at(rules.binary.addresses(offsets), guessed, self._expressions)
