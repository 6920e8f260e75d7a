"""Tells where the kernel's walk along frame pointers skips a caller."""

import numpy as np

from perftui.core.arrays import U64, Flags
from perftui.core.binary import Binary
from perftui.core.unwind._cfi import Table
from perftui.core.unwind.architectures import architecture
from perftui.core.unwind.layout import HOW_MASK, Column, How, Step


def lack_frame_pointer(binary: Binary, arch_name: str, addresses: U64) -> Flags:
    """Where a function is known to have a caller, but no frame of its own in the chain."""
    arch = architecture(arch_name)
    # Not .debug_frame: Go describes its frames there, without the frame pointers that it does keep.
    section = binary.section(".eh_frame") if arch.can_unwind else None
    if not section:
        return np.zeros(len(addresses), np.bool)
    rules = Table(section.data, section.address, arch.registers, is_eh_frame=True).rules(addresses)
    frame_pointer = rules[:, Column.REGISTERS + arch.fp] & HOW_MASK
    returns = rules[:, Column.REGISTERS + arch.return_register] & HOW_MASK
    if arch.link >= 0:
        has_frame = (frame_pointer == How.AT_OFFSET) & (returns == How.AT_OFFSET)
    else:
        # A function that realigns its stack finds its frame through an expression.
        has_frame = (rules[:, Column.CFA_REGISTER] == arch.fp) | (frame_pointer == How.AT_EXPRESSION)
    # A 32-bit program on the same machine numbers its registers differently.
    is_known = (rules[:, Column.STEP] == Step.CALL) & (rules[:, Column.RETURN] == arch.return_register)
    lacks: Flags = is_known & ~has_frame & (returns != How.UNDEFINED)
    return lacks
