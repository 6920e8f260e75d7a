"""Names for PLT stubs, which no symbol table lists."""

from collections.abc import Callable

import numpy as np

from perftui.core.arrays import I64, U64
from perftui.core.symbols import elf_layout as abi
from perftui.core.symbols.elf import Elf, SectionHeader
from perftui.core.symbols.elf_layout import Records, records
from perftui.core.symbols.table import GLOBAL, Entries

_X86_SECTIONS = (".plt", ".plt.sec", ".plt.got", ".iplt")
_HEADER_AND_STUB = {abi.EM_AARCH64: (32, 16), abi.EM_ARM: (20, 12), abi.EM_RISCV: (32, 16)}


class Stubs:
    """Each stub jumps through a GOT slot, and the relocation that fills the slot says where to."""

    def __init__(self, elf: Elf, name_at: Callable[[int], bytes]) -> None:
        """`name_at` names the resolver of an ifunc, which a relocation gives by address alone."""
        self._elf = elf
        self._name_at = name_at
        self._jump_slots = _relocations(elf, "plt")
        is_x86 = elf.machine in (abi.EM_X86_64, abi.EM_386)
        start, size, self._relocation = self._x86_stubs() if is_x86 else self._stubs_in_order()
        self.entries = Entries(start, size, start, np.full(len(start), GLOBAL, np.uint8), self._names)

    def _stubs_in_order(self) -> tuple[U64, U64, Records]:
        plt, slots = self._elf.find(".plt"), self._jump_slots
        slots = slots[~np.isin(self._split_info(slots)[1], (13, 1031))]  # TLS descriptors have no stub
        header, stub = _HEADER_AND_STUB.get(self._elf.machine, (0, 0))
        if plt is None or not stub or not len(slots):
            return np.empty(0, np.uint64), np.empty(0, np.uint64), slots[:0]
        # Branch protection, long stubs and lld change the sizes. Take those that fill the section.
        trailer = 32 if self._elf.machine == abi.EM_AARCH64 and len(slots) < len(self._jump_slots) else 0
        layouts = [(header, stub, 0), (header, stub, trailer), (32, 16, 0), (20, 16, 0)]
        layouts += [(32, 24, 0), (32, 24, trailer)]
        fitting = [(h, s) for h, s, t in layouts if h + s * len(slots) + t == plt.size]
        header, stub = fitting[0] if fitting else (0, 0)
        slots = slots[np.argsort(slots["offset"])][: len(slots) if fitting else 0]
        start = np.arange(len(slots), dtype=np.uint64) * stub + header + np.uint64(plt.address)
        return start, np.full(len(slots), stub, np.uint64), slots

    def _x86_stubs(self) -> tuple[U64, U64, Records]:
        found = [self._x86_jumps(section) for name in _X86_SECTIONS if (section := self._elf.find(name))]
        start, size, slot = np.concatenate([np.empty((3, 0), np.uint64), *found], axis=1)
        relocations = self._jump_slots
        if self._elf.find(".plt.got") or self._elf.find(".iplt"):
            others = _relocations(self._elf, "dyn")
            # A large program has very many others, and almost all are relative (8).
            others = others[others["info"] != 8]
            if others.dtype == relocations.dtype or not len(relocations):
                relocations = np.concatenate([relocations, others]) if len(relocations) else others
        relocations = relocations[np.argsort(relocations["offset"])]
        at = relocations["offset"].searchsorted(slot)
        known = np.append(relocations["offset"], np.uint64(0))[at] == slot
        known &= at < len(relocations)
        return start[known], size[known], relocations[at[known]]

    def _x86_jumps(self, section: SectionHeader) -> U64:
        """Rows of start, size and slot for the stubs that open with `jmp *slot`."""
        data = self._elf.data(section)
        is_short = section.name in (".plt", ".plt.got") and data[:1] == b"\xff" and data[6:8] == b"\x66\x90"
        size = 8 if is_short else 16
        stubs = np.frombuffer(data, np.uint8, len(data) // size * size).reshape(-1, size)
        start = np.arange(len(stubs), dtype=np.uint64) * size + np.uint64(section.address)
        row = np.arange(len(stubs))
        at = np.where((stubs[:, 0] == 0xF3) & (size == 16), 4, 0)  # endbr
        at += stubs[row, at] == 0xF2  # bnd
        opcode, form = stubs[row, at], stubs[row, at + 1]
        operand = stubs[row[:, None], at[:, None] + np.arange(2, 6)].view("<i4")[:, 0].astype(np.uint64)
        if self._elf.machine == abi.EM_X86_64:
            slot = operand + start + at.astype(np.uint64) + 6
        else:
            got = self._elf.find(".got.plt") or self._elf.find(".got") or section
            slot = operand + np.where(form == 0xA3, np.uint64(got.address), np.uint64(0)) & 0xFFFFFFFF
        jumps = (opcode == 0xFF) & ((form == 0x25) | (form == 0xA3))
        return np.stack([start, np.full_like(start, size), slot])[:, jumps]

    def _split_info(self, relocations: Records) -> tuple[I64, I64]:
        """The symbol numbers and the types."""
        info = relocations["info"].astype(np.uint64)
        bits = 32 if self._elf.layout.word == 8 else 8
        return (info >> bits).astype(np.int64), (info & (1 << bits) - 1).astype(np.int64)

    def _names(self, rows: I64) -> list[bytes]:
        if not len(rows):
            return []
        elf, relocations = self._elf, self._relocation[rows]
        table = elf.of_type(abi.SHT_DYNSYM)
        offsets = np.append(records(elf.data(table), elf.layout.symbol)["name"], np.uint32(0))
        numbers = np.minimum(self._split_info(relocations)[0], len(offsets) - 1)
        names = elf.strings(table and elf.linked(table), offsets[numbers].tolist())
        targets = relocations["addend"].tolist() if relocations.dtype == elf.layout.rela else [0] * len(rows)
        return [
            (name or self._name_at(max(target, 0)) or b"*ABS*+%#x" % target) + b"@plt"
            for name, target in zip(names, targets, strict=True)
        ]


def _relocations(elf: Elf, kind: str) -> Records:
    if section := elf.find(f".rel.{kind}"):
        return records(elf.data(section), elf.layout.rel)
    return records(elf.data(elf.find(f".rela.{kind}")), elf.layout.rela)
