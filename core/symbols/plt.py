"""Names for PLT stubs and GOT slots, which no symbol table lists.

A stub jumps through a slot, and the relocation that fills the slot says where to.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from perftui.core.arrays import I64, U64, Flags
from perftui.core.symbols import elf_layout as abi
from perftui.core.symbols.elf import Elf, SectionHeader
from perftui.core.symbols.elf_layout import Records, records
from perftui.core.symbols.table import WEAK, Entries

type NameAt = Callable[[int], bytes]

_X86_SECTIONS = (".plt", ".plt.sec", ".plt.got", ".iplt")
# The sizes of the header, a stub and the trailer. Branch protection, TLS descriptors and lld vary them.
_SHAPES = {
    abi.EM_AARCH64: ((32, 16, 0), (32, 16, 32), (32, 24, 0), (32, 24, 32)),
    abi.EM_ARM: ((20, 12, 0), (20, 16, 0), (32, 16, 0)),
    abi.EM_RISCV: ((32, 16, 0),),
}
_TLS_DESCRIPTORS = {abi.EM_AARCH64: 1031, abi.EM_ARM: 13}  # listed with the jump slots, but without stubs


def linker_made(elf: Elf, name_at: NameAt) -> list[Entries]:
    """`name_at` names a target that its relocation gives by address alone, as for an ifunc."""
    slots = _slots(elf)
    is_x86 = elf.machine in (abi.EM_X86_64, abi.EM_386)
    slot_start = slots["offset"].astype(np.uint64)

    def entries(suffix: bytes, start: U64, size: U64, relocations: Records) -> Entries:
        names = partial(_names, elf, name_at, relocations, suffix)
        return Entries(start, size, start, np.full(len(start), WEAK, np.uint8), names)

    return [
        entries(b"@plt", *(_x86_stubs(elf, slots) if is_x86 else _stubs_in_order(elf))),
        entries(b"@got", slot_start, np.full_like(slot_start, elf.layout.word), slots),
    ]


def _slots(elf: Elf) -> Records:
    """The relocations of the GOT, by address."""
    found = []
    for relocations in (_relocations(elf, "plt"), _relocations(elf, "dyn")):
        for got in filter(None, map(elf.find, (".got", ".got.plt"))):
            found.append(relocations[relocations["offset"] - np.uint64(got.address) < got.size])
    slots = np.concatenate(found) if found else _relocations(elf, "plt")[:0]
    return slots[np.argsort(slots["offset"])]


def _relocations(elf: Elf, kind: str) -> Records:
    if elf.find(".rel.plt") or elf.find(".rel.dyn"):
        return records(elf.data(elf.find(f".rel.{kind}")), elf.layout.rel)
    return records(elf.data(elf.find(f".rela.{kind}")), elf.layout.rela)


def _stubs_in_order(elf: Elf) -> tuple[U64, U64, Records]:
    """No stub is named unless a known shape fills the section exactly."""
    plt, slots = elf.find(".plt"), _relocations(elf, "plt")
    slots = slots[_symbols_and_types(elf, slots)[1] != _TLS_DESCRIPTORS.get(elf.machine, -1)]
    has_trailer = len(slots) < len(_relocations(elf, "plt"))
    for header, stub, trailer in _SHAPES.get(elf.machine, ()):
        if plt and header + stub * len(slots) + trailer == plt.size and (has_trailer or not trailer):
            start = np.arange(len(slots), dtype=np.uint64) * stub + header + np.uint64(plt.address)
            return start, np.full_like(start, stub), slots[np.argsort(slots["offset"])]
    return np.empty(0, np.uint64), np.empty(0, np.uint64), slots[:0]


def _x86_stubs(elf: Elf, slots: Records) -> tuple[U64, U64, Records]:
    found = [_x86_jumps(elf, section) for name in _X86_SECTIONS if (section := elf.find(name))]
    stubs: U64 = np.concatenate([np.empty((3, 0), np.uint64), *found], axis=1)
    addresses: U64 = slots["offset"].astype(np.uint64)
    at: I64 = addresses.searchsorted(stubs[2])
    known: Flags = addresses.searchsorted(stubs[2], "right") > at
    return stubs[0][known], stubs[1][known], slots[at[known]]


def _x86_jumps(elf: Elf, section: SectionHeader) -> U64:
    """Rows of start, size and slot for the stubs that open with `jmp *slot`."""
    data = elf.data(section)
    size = 8 if data[:1] == b"\xff" and data[6:8] == b"\x66\x90" else 16  # a jump and a two-byte nop
    stubs = np.frombuffer(data, np.uint8, len(data) // size * size).reshape(-1, size)
    start = np.arange(len(stubs), dtype=np.uint64) * size + np.uint64(section.address)
    row = np.arange(len(stubs))
    at = np.where((stubs[:, 0] == 0xF3) & (size == 16), 4, 0)  # endbr
    at += stubs[row, at] == 0xF2  # bnd
    opcode, form = stubs[row, at], stubs[row, at + 1]
    operand = stubs[row[:, None], at[:, None] + np.arange(2, 6)].view("<i4")[:, 0].astype(np.uint64)
    if elf.machine == abi.EM_X86_64:
        slot = operand + start + at.astype(np.uint64) + 6
    else:
        got = elf.find(".got.plt") or elf.find(".got") or section
        slot = operand + np.where(form == 0xA3, np.uint64(got.address), np.uint64(0)) & 0xFFFFFFFF
    jumps = (opcode == 0xFF) & ((form == 0x25) | (form == 0xA3))
    return np.stack([start, np.full_like(start, size), slot])[:, jumps]


def _symbols_and_types(elf: Elf, relocations: Records) -> tuple[I64, I64]:
    info = relocations["info"].astype(np.uint64)
    bits = 32 if elf.layout.word == 8 else 8
    return (info >> bits).astype(np.int64), (info & (1 << bits) - 1).astype(np.int64)


def _names(elf: Elf, name_at: NameAt, relocations: Records, suffix: bytes, rows: I64) -> list[bytes]:
    if not len(rows):
        return []
    relocations, table = relocations[rows], elf.of_type(abi.SHT_DYNSYM)
    offsets = np.append(records(elf.data(table), elf.layout.symbol)["name"], np.uint32(0))
    numbers = np.minimum(_symbols_and_types(elf, relocations)[0], len(offsets) - 1)
    names = elf.strings(table and elf.linked(table), offsets[numbers].tolist())
    has_addends = relocations.itemsize == elf.layout.rela.itemsize
    targets = relocations["addend"].astype(np.uint64).tolist() if has_addends else [0] * len(rows)
    return [
        (name or name_at(target) or b"*ABS*+%#x" % target) + suffix
        for name, target in zip(names, targets, strict=True)
    ]
