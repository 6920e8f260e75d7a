"""Source lines and inlined functions, from DWARF through `symbolic`."""

from collections.abc import Sequence
from functools import cache

from symbolic._lowlevel import ffi, lib
from symbolic.debuginfo import Archive
from symbolic.exceptions import SymbolicError
from symbolic.symcache import SymCache

from perftui.core.arrays import U64
from perftui.core.binary import SourceFrame, Symbol
from perftui.core.printable import printable
from perftui.core.symbols.dwarf_image import dwarf_image, load_address
from perftui.core.symbols.elf import Elf
from perftui.core.symbols.names import shown_name


class LineTable:
    def __init__(self, elf: Elf) -> None:
        self._base = load_address(elf)
        self._table = _convert(elf)
        self._function = cache(_function_names)
        self._file = cache(printable)

    def frames(self, addresses: U64, holders: Sequence[Symbol | None]) -> list[tuple[SourceFrame, ...]]:
        """`holders` are the symbols at the addresses. They name the outermost frames."""
        return [self._frames(a - self._base, h) for a, h in zip(addresses.tolist(), holders, strict=True)]

    def _frames(self, address: int, holder: Symbol | None) -> tuple[SourceFrame, ...]:
        if self._table is None or not 0 <= address < 1 << 32:
            return ()
        result = lib.symbolic_symcache_lookup(self._table._objptr, address)
        frames = []
        for i in range(result.len):
            item = result.items[i]
            name, path = item.symbol, item.full_path
            names = self._function(ffi.unpack(name.data, name.len) if name.len else b"")
            file = self._file(ffi.unpack(path.data, path.len)) if path.len else ""
            frames.append(SourceFrame(*names, file, item.line))
        lib.symbolic_lookup_result_free(ffi.addressof(result))
        if frames and holder:
            frames[-1] = SourceFrame(holder.name, holder.linkage_name, frames[-1].file, frames[-1].line)
        return tuple(frames)


def _function_names(raw: bytes) -> tuple[str, str]:
    linkage_name = printable(raw)
    return shown_name(linkage_name), linkage_name


def _convert(elf: Elf) -> SymCache | None:
    image = ffi.from_buffer("uint8_t[]", dwarf_image(elf))
    try:
        archive = Archive.from_bytes(image)
        return next(archive.iter_objects()).make_symcache()
    except SymbolicError:
        return None
