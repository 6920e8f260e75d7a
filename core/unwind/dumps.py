"""What goes into the unwinder, and what comes out."""

from dataclasses import dataclass

import numpy as np

from perftui.core.arrays import I32, I64, U8, U64, Flags


@dataclass(frozen=True, slots=True)
class Dumps:
    """Where each sample of a batch has its user registers and stack, as byte positions in a window."""

    space: I32  # one version of one address space
    abi: U8  # 0: no user registers; 1: a 32-bit task; 2: a 64-bit task
    register_mask: U64
    registers_at: I64
    stack_at: I64
    stack_size: I64  # the valid length
    swapped: bool

    def check(self, window_size: int) -> None:
        """Raises ValueError unless everything lies within the window."""
        columns = (self.abi, self.register_mask, self.registers_at, self.stack_at, self.stack_size)
        if any(len(column) != len(self.space) for column in columns):
            raise ValueError("the columns differ in length")
        register_size = 8 * np.bitwise_count(self.register_mask).astype(np.int64) * (self.abi != 0)
        for at, size in (self.registers_at, register_size), (self.stack_at, self.stack_size):
            if ((size < 0) | (size > 0) & ((at < 0) | (at > window_size - size))).any():
                raise ValueError("a dump lies outside its window")


@dataclass(frozen=True, slots=True)
class Unwound:
    """Sample i has the user frames `addresses[starts[i]:starts[i + 1]]`, innermost first."""

    starts: I64
    addresses: U64  # run-time addresses
    is_return: Flags  # false for the first frame, a signal frame and the frame that it interrupted
    flaws: U8  # for each sample
