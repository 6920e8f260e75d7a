"""The entries of .symtab and .dynsym that perf would use."""

from collections.abc import Sequence

import numpy as np

from perftui.core.arrays import I64, U8, U64, Flags
from perftui.core.symbols import elf_layout as abi
from perftui.core.symbols.elf import Elf, SectionHeader
from perftui.core.symbols.elf_layout import Records, records
from perftui.core.symbols.table import GLOBAL, LOCAL, WEAK, Entries

_RANK_OF_BINDING = np.array([LOCAL, GLOBAL, WEAK, *[LOCAL] * 13], np.uint8)
_IS_TYPED = np.array([kind in (abi.STT_OBJECT, abi.STT_FUNC, abi.STT_GNU_IFUNC) for kind in range(16)])
_WITH_MAPPING_SYMBOLS = (abi.EM_ARM, abi.EM_AARCH64, abi.EM_RISCV)
# Not 0, which DWARF readers take for discarded code.
MODULE_BASE = 0x10000


def section_addresses(elf: Elf) -> dict[int, int]:
    """The address of each section that is in memory at run time, by number."""
    if not elf.is_relocatable:
        return {s.number: s.address for s in elf.sections if s.flags & abi.SHF_ALLOC}
    # The kernel lays a module's lasting code end to end, in the order of the file.
    placed, address = {}, MODULE_BASE
    for section in elf.sections:
        if section.name in (".plt", ".text.ftrace_trampoline") or address + section.size >> 32:
            break  # the kernel resizes these, so nothing after them can be placed
        if section.is_code and not section.name.startswith(".init"):
            address += -address % min(section.align or 1, MODULE_BASE)
            placed[section.number] = address
            address += section.size
    return placed


class ElfSymbols:
    """One symbol table section."""

    def __init__(self, elf: Elf, table: SectionHeader) -> None:
        self._elf = elf
        self._strings = elf.linked(table)
        self._addresses = section_addresses(elf)
        rows = records(elf.data(table), elf.layout.symbol)
        # Section 0 is never in memory, so it stands in for the special numbers too.
        count = min(len(elf.sections), abi.SHN_LORESERVE)
        section = np.where(rows["shndx"] < count, rows["shndx"], 0).astype(np.intp)
        info = rows["info"].copy()
        kept = np.flatnonzero(self._names_something(rows, section, info & 15))
        section, info = section[kept], info[kept]
        self._name = rows["name"][kept]
        start = rows["value"][kept].astype(np.uint64, copy=False)
        base = np.array([self._addresses.get(s.number, 0) for s in elf.sections], np.uint64)
        if elf.is_relocatable:
            start += base[section]
        self.thumb_starts: U64 = start[:0]
        if elf.machine == abi.EM_ARM:
            is_thumb = (start & 1 == 1) & (info & 15 != abi.STT_OBJECT)
            start -= is_thumb
            self.thumb_starts = start[is_thumb]
        end = base + np.array([s.size for s in elf.sections], np.uint64)
        size = rows["size"][kept].astype(np.uint64, copy=False)
        self.entries = Entries(start, size, end[section], _RANK_OF_BINDING[info >> 4], self._names)

    def address_of(self, name: str) -> int | None:
        """Reads the whole string table, so it is for one name and not for many."""
        text, wanted = self._elf.data(self._strings), name.encode(errors="replace") + b"\0"
        rows = records(self._elf.data(self._elf.of_type(abi.SHT_SYMTAB)), self._elf.layout.symbol)
        places, at = [], -1
        while (at := text.find(wanted, at + 1)) >= 0:
            places.append(at)
        values = rows["value"][np.isin(rows["name"], places) & (rows["shndx"] != 0)]
        return int(values[0]) if len(values) else None

    def _names(self, rows: I64) -> list[bytes]:
        return self._elf.strings(self._strings, self._name[rows].tolist())

    def _names_something(self, rows: Records, section: I64, kind: U8) -> Flags:
        elf = self._elf
        in_memory = _flags([s.number > 0 and s.number in self._addresses for s in elf.sections])
        takes_labels = _flags(["text" in s.name or "data" in s.name for s in elf.sections])
        usable: Flags = in_memory[section] & (rows["name"] != 0)
        labels = np.flatnonzero(usable & (kind == abi.STT_NOTYPE))
        visibility = rows["other"][labels] & 3
        hidden = (visibility == abi.STV_HIDDEN) | (visibility == abi.STV_INTERNAL)
        labels = labels[takes_labels[section[labels]] & ~hidden]
        if elf.machine in _WITH_MAPPING_SYMBOLS:
            names = elf.strings(self._strings, rows["name"][labels].tolist())
            labels = labels[_flags([not name.startswith((b"$", b".L")) for name in names])]
        usable &= _IS_TYPED[kind]
        usable[labels] = True
        return usable


def _flags(values: Sequence[bool]) -> Flags:
    return np.array(values, np.bool)
