"""The structure of one ELF file: headers, segments, sections and notes.

pyelftools takes longer to import than a small recording takes to load, so NumPy reads these tables.
"""

import os
from itertools import groupby
from typing import NamedTuple

import numpy as np

from perftui.core.symbols import elf_layout as abi
from perftui.core.symbols.compressed import inflate
from perftui.core.symbols.elf_layout import Records, records
from perftui.core.symbols.files import Source, Unusable
from perftui.core.symbols.once import once

_ARCHES = {abi.EM_386: "i386", abi.EM_ARM: "arm", abi.EM_X86_64: "x86_64", abi.EM_AARCH64: "aarch64"}
_LONGEST_NAME = 1 << 16
_STRING_WINDOW = 1 << 18
_LONGEST_NOTES = 1 << 16


class SectionHeader(NamedTuple):
    name: str
    number: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    align: int
    entry_size: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & abi.SHF_ALLOC and self.flags & abi.SHF_EXECINSTR)

    @property
    def is_compressed(self) -> bool:
        return bool(self.flags & abi.SHF_COMPRESSED) or self.name.startswith(".zdebug")


class Elf:
    """Raises Unusable for what is not ELF. Past the header, damage only makes tables shorter."""

    def __init__(self, source: Source, path: str, modified: float = 0) -> None:
        self.source = source
        self.path = path
        self.modified = modified
        start = source.read(0, 64)
        if len(start) < 64 or start[:4] != b"\x7fELF" or start[4] not in (1, 2) or start[5] not in (1, 2):
            raise Unusable("not an ELF file")
        self.layout = abi.layout_of(4 * start[4], "little" if start[5] == 1 else "big")
        self.header = records(start, self.layout.header)[:1]
        self.machine = self._field("machine")
        self.arch = arch_name(self.machine)
        self.is_relocatable = self._field("type") == abi.ET_REL
        self.segments = self._table(self._field("phoff"), self._field("phnum"), self.layout.segment)
        self.sections = self._read_sections()
        self._by_name = {section.name: section for section in reversed(self.sections)}

    @once
    def build_id(self) -> bytes:
        notes = self.segments[self.segments["type"] == abi.PT_NOTE]
        places = [(s.offset, s.size) for s in self.sections if s.type == abi.SHT_NOTE]
        for offset, size in (places or notes[["offset", "filesz"]].tolist())[:32]:
            if found := build_id_in(self.source.read(offset, min(size, _LONGEST_NOTES)), self.layout):
                return found
        return b""

    @property
    def has_code(self) -> bool:
        """False for a debug file, which keeps the headers of the code but not its bytes."""
        return not self.sections or any(s.is_code and s.type != abi.SHT_NOBITS for s in self.sections)

    @property
    def has_symtab(self) -> bool:
        return self.of_type(abi.SHT_SYMTAB) is not None

    @property
    def has_dwarf(self) -> bool:
        return self.find(".debug_info") is not None

    def find(self, name: str) -> SectionHeader | None:
        """A section whose bytes are in this file."""
        section = self._by_name.get(name) or self._by_name.get(".z" + name[1:])
        return section if section and section.size and section.type != abi.SHT_NOBITS else None

    def of_type(self, kind: int) -> SectionHeader | None:
        return next((s for s in self.sections if s.type == kind and s.size), None)

    def linked(self, section: SectionHeader) -> SectionHeader | None:
        return self.sections[section.link] if 0 < section.link < len(self.sections) else None

    def data(self, section: SectionHeader | None) -> bytes:
        """A section's bytes, decompressed."""
        if section is None or section.type == abi.SHT_NOBITS:
            return b""
        data = self.source.read(section.offset, section.size)
        if section.flags & abi.SHF_COMPRESSED:
            header = records(data, self.layout.compression)[:1]
            return inflate(data[header.itemsize :], int(header["size"].sum()))
        if section.name.startswith(".zdebug") and data.startswith(b"ZLIB"):
            return inflate(data[12:], int.from_bytes(data[4:12]))
        return data

    def strings(self, table: SectionHeader | None, offsets: list[int]) -> list[bytes]:
        """Reads only the parts of a string table that are asked for. Empty where it has no such string."""
        if table is None:
            return [b""] * len(offsets)
        found = {}
        for _, near in groupby(sorted(offsets), lambda offset: offset // _STRING_WINDOW):
            wanted = list(near)
            first = wanted[0]
            end = min(wanted[-1] + _LONGEST_NAME, table.size)
            window = self.source.read(table.offset + first, max(end - first, 0))
            for offset in wanted:
                at = offset - first
                found[offset] = window[at : max(at, window.find(0, at, at + _LONGEST_NAME))]
        return [found[offset] for offset in offsets]

    def debug_link(self) -> tuple[str, int] | None:
        """The name and the CRC-32 of the separate debug file."""
        data = self.data(self.find(".gnu_debuglink"))
        name = os.path.basename(os.fsdecode(data.partition(b"\0")[0]))
        return (name, int.from_bytes(data[-4:], self.layout.order)) if name else None

    def _field(self, name: str) -> int:
        return int(self.header[name][0])

    def _table(self, offset: int, count: int, layout: np.dtype[np.void]) -> Records:
        return records(self.source.read(offset, count * layout.itemsize) if offset else b"", layout)

    def _read_sections(self) -> list[SectionHeader]:
        offset, count, names = self._field("shoff"), self._field("shnum"), self._field("shstrndx")
        if count == 0 or names == abi.SHN_XINDEX:  # too large for the header, so section 0 holds them
            first = self._table(offset, 1, self.layout.section)
            count = count or min(int(first["size"].sum()), 1 << 20)
            names = int(first["link"].sum()) if names == abi.SHN_XINDEX else names
        rows = self._table(offset, count, self.layout.section).tolist()
        if names >= len(rows):
            return []
        text = self.data(SectionHeader("", names, *rows[names][1:])).decode("latin-1")
        return [
            SectionHeader(text[name : name + 256].partition("\0")[0], number, *rest)
            for number, (name, *rest) in enumerate(rows)
        ]


def arch_name(machine: int) -> str:
    return _ARCHES.get(machine, f"ELF machine {machine}")


def build_id_in(notes: bytes, layout: abi.Layout) -> bytes:
    """The GNU build-id among a run of notes, or nothing."""
    at = 0
    while at + 12 <= len(notes):
        name_size, size, kind = (int.from_bytes(notes[i : i + 4], layout.order) for i in (at, at + 4, at + 8))
        body = at + 12 + (name_size + 3 & ~3)
        if kind == abi.NT_GNU_BUILD_ID and notes[at + 12 : at + 12 + name_size] == b"GNU\0":
            return notes[body : body + min(size, 64)]
        at = body + (size + 3 & ~3)
    return b""


def same_build(recorded: bytes, found: bytes) -> bool:
    return bool(found) and as_recorded(recorded) == as_recorded(found)


def as_recorded(build_id: bytes) -> bytes:
    """perf keeps 20 bytes of a build-id: it cuts a longer one, and old versions pad a shorter one."""
    return build_id[:20].ljust(20, b"\0")
