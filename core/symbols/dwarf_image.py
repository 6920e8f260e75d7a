"""A small ELF image, in memory, with just the DWARF that line lookup needs.

`symbolic` would map the real file, and a file that shrinks under a map kills the process. The copy also
lets us do what `symbolic` does not: place a kernel module's code, and apply its relocations.
"""

from collections.abc import Iterator

import numpy as np

from perftui.core.symbols import elf_layout as abi
from perftui.core.symbols.elf import Elf, SectionHeader
from perftui.core.symbols.elf_layout import records
from perftui.core.symbols.elf_symbols import section_addresses

_PARTS = ("info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists")
_ABSOLUTE_RELOCATIONS = {abi.EM_X86_64: {1: 8, 10: 4}, abi.EM_AARCH64: {257: 8, 258: 4}}  # widths, by type
_ET_DYN, _SHT_PROGBITS, _SHT_STRTAB = 3, 1, 3
_PIECE = 1 << 20
_NOT_LOADED = 1 << 31  # where the code that a module drops after start-up is put


def load_address(elf: Elf) -> int:
    """Addresses in a line table count from here, and have 32 bits."""
    code = [s.address for s in elf.sections if s.is_code and not elf.is_relocatable]
    return max(min(code, default=0) - 1, 0)


def dwarf_image(elf: Elf) -> tuple[bytearray, dict[str, slice]]:
    """The image, and where in it each section lies."""
    layout = elf.layout
    names = [b"", b".shstrtab", *(b".debug_" + part.encode() for part in _PARTS)]
    header = elf.header.copy()
    segment = np.zeros(1, layout.segment)
    sections = np.zeros(len(names), layout.section)
    image = bytearray(header.nbytes + segment.nbytes + sections.nbytes)
    text = b"\0".join([*names, b""])
    places = {}
    for number, name in enumerate(names[1:], 1):
        start = len(image)
        for piece in [text] if number == 1 else _pieces(elf, name.decode()):
            image += piece
        kind = _SHT_STRTAB if number == 1 else _SHT_PROGBITS
        sections[number] = (text.index(name + b"\0"), kind, 0, 0, start, len(image) - start, 0, 0, 1, 0)
        places[name.decode()] = slice(start, len(image))
    segment["type"], segment["vaddr"] = abi.PT_LOAD, load_address(elf)
    header["type"], header["shstrndx"] = _ET_DYN, 1
    header["phoff"], header["phentsize"], header["phnum"] = header.nbytes, segment.nbytes, 1
    header["shoff"], header["shentsize"] = header.nbytes + segment.nbytes, sections.itemsize
    header["shnum"] = len(sections)
    tables = header.tobytes() + segment.tobytes() + sections.tobytes()
    image[: len(tables)] = tables
    return image, places


def _pieces(elf: Elf, name: str) -> Iterator[bytes]:
    """A section, in parts where it is stored as it is, so that gigabytes are not held twice."""
    section = elf.find(name)
    if section is None or elf.is_relocatable or section.is_compressed:
        yield debug_section(elf, name)
        return
    end = min(section.offset + section.size, elf.source.size)
    for offset in range(section.offset, end, _PIECE):
        yield elf.source.read(offset, min(_PIECE, end - offset))


def debug_section(elf: Elf, name: str) -> bytes:
    """Decompressed and relocated. Empty if it is absent."""
    section = elf.find(name)
    if section is None or not elf.is_relocatable:
        return elf.data(section)
    return _relocated(elf, section) if elf.machine in _ABSOLUTE_RELOCATIONS else b""


def _relocated(elf: Elf, section: SectionHeader) -> bytes:
    data = np.frombuffer(elf.data(section), np.uint8).copy()
    table = next((s for s in elf.sections if s.type == abi.SHT_RELA and s.info == section.number), None)
    relocations = records(elf.data(table), elf.layout.rela)
    symbols = records(elf.data(elf.of_type(abi.SHT_SYMTAB)), elf.layout.symbol)
    placed = section_addresses(elf)
    bases = [placed.get(s.number, _NOT_LOADED if s.is_code else 0) for s in elf.sections]
    values = symbols["value"] + np.array([*bases, 0], np.uint64)[np.minimum(symbols["shndx"], len(bases))]
    info = relocations["info"].astype(np.uint64)
    for kind, width in _ABSOLUTE_RELOCATIONS[elf.machine].items():
        fits = relocations["offset"] < max(len(data) - width + 1, 0)
        mine = (info & 0xFFFFFFFF == kind) & (info >> 32 < len(values)) & fits
        value = values[info[mine] >> 32] + relocations["addend"][mine].astype(np.uint64)
        places = relocations["offset"][mine].astype(np.int64)[:, None] + np.arange(width)
        word = np.dtype(f"u{width}").newbyteorder(elf.layout.order)
        data[places] = value.astype(word).view(np.uint8).reshape(-1, width)
    return data.tobytes()
