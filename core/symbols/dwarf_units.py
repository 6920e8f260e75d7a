"""Narrows DWARF to one compilation unit, so that one function's lines do not wait for the whole binary's."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from perftui.core.arrays import U64
from perftui.core.symbols.elf_layout import Layout

_LOW_PC, _RANGES, _DESCRIPTION = b"\x11", b"\x55", 0x5A
_LEB = rb"[\x80-\xff]*+[\x00-\x7f]"
_ATTRIBUTE = rb"(?!\x00)(%s)(?:\x21%s|%s)" % (_LEB, _LEB, _LEB)  # form 0x21 brings a constant
_ATTRIBUTES = rb"(?:%s)*+\x00\x00" % _ATTRIBUTE
# From the start of an abbreviation table to the attributes of its DW_TAG_compile_unit.
_UP_TO_ROOT = re.compile(
    rb"(?:(?!\x00)%s(?!\x11)%s[\x00\x01]%s)*+(?!\x00)%s\x11[\x00\x01]" % (_LEB, _LEB, _ATTRIBUTES, _LEB)
)


class Unit(NamedTuple):
    offset: int  # in .debug_info
    ranges: U64  # a row of start and size for each stretch of its code

    def holds(self, addresses: U64) -> bool:
        low, high = addresses.min(), addresses.max()
        starts, sizes = self.ranges.T
        return bool(((starts > 0) & (starts <= low) & (high - starts < sizes)).any())


def units_with_code(aranges: bytes, layout: Layout) -> Iterator[Unit]:
    """Those that .debug_aranges lists, up to any that is not in 32-bit DWARF with 64-bit addresses."""
    word, at = np.dtype("u8").newbyteorder(layout.order), 0
    while aranges[at + 10 : at + 12] == b"\x08\x00":
        end = at + 4 + int.from_bytes(aranges[at : at + 4], layout.order)
        if not at + 16 <= end <= len(aranges):
            return
        ranges = np.frombuffer(aranges, word, (end - at - 16) // 16 * 2, at + 16).reshape(-1, 2)
        yield Unit(int.from_bytes(aranges[at + 6 : at + 10], layout.order), ranges)
        at = end


def without_other_code(
    abbrev: memoryview, info: memoryview, layout: Layout, kept: Unit, units: list[Unit]
) -> bytes:
    """.debug_abbrev, with the attributes renamed by which the other units say where their code is.

    `symbolic` skips a unit that has neither, but still follows references into it for inlined functions' names.
    """

    def table_of(unit: Unit) -> int:
        version = int.from_bytes(info[unit.offset + 4 : unit.offset + 6], layout.order)
        at = unit.offset + (8 if version >= 5 else 6)
        return int.from_bytes(info[at : at + 4], layout.order)

    changed, attribute = bytearray(abbrev), re.compile(_ATTRIBUTE)
    for table in set(map(table_of, units)) - {table_of(kept)}:
        found = _UP_TO_ROOT.match(abbrev, table)
        while found and (found := attribute.match(abbrev, found.end())):
            if found[1] in (_LOW_PC, _RANGES):
                changed[found.start()] = _DESCRIPTION
    return bytes(changed)
