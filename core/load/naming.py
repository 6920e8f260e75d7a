"""Finds the function that each frame is in."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from perftui.core.arrays import I32, U64, group, rows_of_each
from perftui.core.binary import Binary, Symbol
from perftui.core.machine.memory import Places
from perftui.core.profile import Frames, FunctionKind, Functions


class Named(NamedTuple):
    frames: Frames
    functions: Functions
    binaries: Sequence[Binary]


def name_frames(places: Places, binary_of: Callable[[int], Binary]) -> Named:
    """Frame i is place i."""
    tags, offsets = places
    mode, is_return = (tags >> 1 & 3).astype(np.uint8), (tags & 1).astype(np.bool)
    binary, firsts = group(tags >> 3)
    binaries = [binary_of(number - 1) for number in (tags[firsts] >> 3).tolist()]
    address, symbol = np.empty(len(tags), np.uint64), np.empty(len(tags), np.int32)
    for file, rows in zip(binaries, rows_of_each(binary, len(binaries)), strict=True):
        # The call lies before its return address, which may be past the end of the segment.
        lookup = file.addresses(offsets[rows] - is_return[rows])
        address[rows], symbol[rows] = lookup + is_return[rows], file.symbols_at(lookup)
    is_named = symbol >= 0
    keys = offsets.copy()
    keys[is_named] = symbol[is_named]
    function, firsts = group(tags >> 1 << 1 | is_named, keys)
    symbols = _symbols(binaries, binary[firsts], symbol[firsts], offsets[firsts], address[firsts])
    functions = Functions(
        [found.name for found in symbols],
        [found.linkage_name for found in symbols],
        binary[firsts],
        mode[firsts],
        np.where(is_named[firsts], FunctionKind.NAMED, FunctionKind.UNRESOLVED).astype(np.uint8),
        np.array([found.start for found in symbols], np.uint64),
        np.array([found.size for found in symbols], np.uint64),
    )
    count = len(tags)
    frames = Frames(address, is_return, function, np.arange(count, dtype=np.int32), np.zeros(count, np.int32))
    return Named(frames, functions, binaries)


def _symbols(
    binaries: Sequence[Binary], binary: I32, numbers: I32, offsets: U64, addresses: U64
) -> list[Symbol]:
    """An offset that no symbol holds stands for itself."""
    found: dict[int, Symbol] = {}
    named = np.flatnonzero(numbers >= 0)
    for file, rows in zip(binaries, rows_of_each(binary[named], len(binaries)), strict=True):
        if len(rows):
            found.update(zip(named[rows].tolist(), file.symbols(numbers[named[rows]].tolist()), strict=True))
    pairs = enumerate(zip(offsets.tolist(), addresses.tolist(), strict=True))
    return [found.get(row) or Symbol(f"{offset:#018x}", "", address, 0) for row, (offset, address) in pairs]
