"""Symbols, lines, code and sections from an ELF image and its debug files."""

from collections.abc import Callable, Iterator

import numpy as np

from perftui.core.arrays import U64
from perftui.core.binary import Code, Section, SourceFrame, SourceStamp
from perftui.core.symbols import elf_layout as abi
from perftui.core.symbols.compressed import LARGEST_IMAGE, inflate
from perftui.core.symbols.contents import Contents, Trail
from perftui.core.symbols.elf import Elf
from perftui.core.symbols.elf_symbols import ElfSymbols, section_addresses
from perftui.core.symbols.files import Memory
from perftui.core.symbols.once import once
from perftui.core.symbols.plt import linker_made
from perftui.core.symbols.table import AliasedTable, Ranges
lazy from perftui.core.symbols.checksums import Checksums
lazy from perftui.core.symbols.lines import LineTable

type DebugFiles = Callable[[Trail], Iterator[Elf]]


class ElfContents(Contents):
    """`main` is the image that ran, or only its debug file if the image is lost.

    `debug_files` yields the other files of the same build. It is run only as far as a question needs.
    """

    def __init__(self, main: Elf, debug_files: DebugFiles) -> None:
        self.main = main
        self.trail = Trail()
        self._debug_files = debug_files

    @once
    def symbol_file(self) -> Elf | None:
        """The file with the full symbol table."""
        return self._first(lambda elf: elf.has_symtab, self.trail)

    @once
    def mini_debug_info(self) -> Elf | None:
        if packed := self.main.data(self.main.find(".gnu_debugdata")):
            image = Memory(inflate(packed, LARGEST_IMAGE))
            return self.trail.attempt(".gnu_debugdata", lambda place: Elf(image, place))
        return None

    @once
    def symbol_lists(self) -> list[ElfSymbols]:
        """.symtab, if there is one, comes first."""
        wanted = (self.symbol_file or self.mini_debug_info, abi.SHT_SYMTAB), (self.main, abi.SHT_DYNSYM)
        return [ElfSymbols(elf, table) for elf, kind in wanted if elf and (table := elf.of_type(kind))]

    def table(self) -> AliasedTable:
        return self._symbols

    def addresses(self, offsets: U64) -> U64:
        """From file offsets, through the segments."""
        ranges, shifts = self._segments
        return offsets + shifts[ranges.innermost(offsets)]

    def source_frames(self, addresses: U64) -> list[tuple[SourceFrame, ...]]:
        if not len(addresses) or self._lines is None:
            return super().source_frames(addresses)
        return self._lines.frames(addresses, self._holders(addresses))

    def source_stamp(self, file: str, address: int) -> SourceStamp:
        md5 = self._checksums.md5(file) if self._checksums else b""
        return SourceStamp(md5, self.main.modified)

    def code(self, start: int, size: int) -> Code | None:
        main = self.main
        for address, offset, length in self._stored_code:
            if address <= start < address + length:
                data = main.source.read(offset + start - address, min(size, address + length - start))
                is_thumb = any((symbols.thumb_starts == start).any() for symbols in self.symbol_lists)
                return Code(data, "thumb" if is_thumb else main.arch) if data else None
        return None

    def section(self, name: str) -> Section | None:
        elf = self._first(lambda elf: elf.find(name) is not None, Trail())
        header = elf and elf.find(name)
        return Section(header.address, data) if elf and header and (data := elf.data(header)) else None

    def _first(self, suits: Callable[[Elf], bool], trail: Trail) -> Elf | None:
        if suits(self.main):
            return self.main
        for elf in self._debug_files(trail):
            if suits(elf):
                return elf
            trail.note(elf.path, "stripped")
        return None

    @once
    def _symbols(self) -> AliasedTable:
        lists = [symbols.entries for symbols in self.symbol_lists]
        return AliasedTable([*lists, *linker_made(self.main, self._linked_name)])

    def _linked_name(self, address: int) -> bytes:
        """Of the symbol that starts at an address, if a symbol table lists it."""
        entries = [symbols.entries for symbols in self.symbol_lists]
        aliases = AliasedTable([e.starting_at(address) for e in entries])
        return b"".join(symbol.linkage_name.encode() for symbol in aliases.symbols(range(len(aliases))))

    @once
    def _dwarf_file(self) -> Elf | None:
        return self._first(lambda elf: elf.has_dwarf, Trail())

    @once
    def _lines(self) -> LineTable | None:
        return LineTable(self._dwarf_file) if self._dwarf_file else None

    @once
    def _checksums(self) -> Checksums | None:
        return Checksums(self._dwarf_file) if self._dwarf_file else None

    @once
    def _stored_code(self) -> list[tuple[int, int, int]]:
        """The address, offset and size of each stretch of the file that is in memory at run time."""
        main = self.main
        if not main.has_code:
            return []
        if main.is_relocatable:
            placed = section_addresses(main).items()
            return [(address, main.sections[n].offset, main.sections[n].size) for n, address in placed]
        return list(
            main.segments[main.segments["type"] == abi.PT_LOAD][["vaddr", "offset", "filesz"]].tolist()
        )

    @once
    def _segments(self) -> tuple[Ranges, U64]:
        """Ranges of offsets, and what to add to each. The last shift, 0, is for offsets outside them all."""
        stored = self._stored_code if self.main.has_code else _original_segments(self.main)
        rows = sorted((row for row in stored if row[2]), key=lambda row: row[1])
        address, offset, size = np.array(rows, np.uint64).reshape(-1, 3).T
        return Ranges(offset, offset + size), np.append(address - offset, np.uint64(0))


def _original_segments(debug_file: Elf) -> list[tuple[int, int, int]]:
    """objcopy rewrites the offsets in a debug file, so work out those that the linker gave.

    A linker puts each segment at the first offset that is congruent with its address. That settles
    them up to the first writable one, whose size in the file is lost.
    """
    loads = debug_file.segments[debug_file.segments["type"] == abi.PT_LOAD]
    segments, offset = [], 0
    for address, size, align, flags in loads[["vaddr", "memsz", "align", "flags"]].tolist():
        offset += (address - offset) % (align or 1)
        if offset + size >> 63:
            break
        segments.append((address, offset, size))
        offset += size
        if flags & abi.PF_W:
            break
    return segments
