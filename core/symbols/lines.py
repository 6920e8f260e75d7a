"""Source lines and inlined functions, from DWARF through `symbolic`."""

import re
from collections.abc import Sequence
from functools import cache

from symbolic._lowlevel import ffi, lib
from symbolic.debuginfo import Archive
from symbolic.exceptions import SymbolicError
from symbolic.symcache import SYMCACHE_LATEST_VERSION, SymCache

from perftui.core.arrays import U64
from perftui.core.binary import SourceFrame, Symbol
from perftui.core.printable import printable
from perftui.core.symbols.dwarf_image import debug_section, dwarf_image, load_address
from perftui.core.symbols.dwarf_units import Unit, units_with_code, without_other_code
from perftui.core.symbols.elf import Elf
from perftui.core.symbols.names import shown_name
from perftui.core.symbols.once import once
lazy from perftui.core.symbols import cache as disk_cache

# Less DWARF than this is converted sooner than the cache's libraries are imported.
CACHED_FROM_BYTES = 1 << 20
_CONVERSION = 1  # counts the changes to `dwarf_image` that outdate cached tables


class LineTable:
    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._base = load_address(elf)
        self._first_unit: tuple[Unit, SymCache | None] | None = None
        self._is_asked = False
        names = cache(_function_names)
        path = cache(lambda file: printable(self._undoubled(file)))
        self._frame = cache(lambda name, file, line: SourceFrame(*names(name), path(file), line))

    def _undoubled(self, path: bytes) -> bytes:
        """DWARF 5 lists the build folder as folder 0, and `symbolic` joins a relative one to itself."""
        doubled = re.match(rb"([^/].*)/\1/(?=[^/]+$)", path)
        if doubled and doubled[1] + b"\0" in self._folders and doubled[0][:-1] not in self._folders:
            return path[len(doubled[1]) + 1 :]
        return path

    @once
    def _folders(self) -> bytes:
        return debug_section(self._elf, ".debug_line_str")

    def frames(self, addresses: U64, holders: Sequence[Symbol | None]) -> list[tuple[SourceFrame, ...]]:
        """`holders` are the symbols at the addresses. They name the outermost frames."""
        table = self._table_for(addresses, holders)
        pairs = zip(addresses.tolist(), holders, strict=True)
        return [self._frames(table, address - self._base, holder) for address, holder in pairs]

    def _table_for(self, addresses: U64, holders: Sequence[Symbol | None]) -> SymCache | None:
        """A first question about one function, which is what annotate asks, needs only its unit."""
        is_first, self._is_asked = not self._is_asked, True
        if is_first and holders[0] and len(set(holders)) == 1 and self._stored is None:
            self._first_unit = _converted_unit(self._elf, addresses)
        if self._first_unit and self._first_unit[0].holds(addresses):
            return self._first_unit[1]
        return self._whole

    @once
    def _stored(self) -> SymCache | None:
        key = _cache_key(self._elf)
        stored = key and disk_cache.load(*key)
        return SymCache.from_bytes(stored) if stored else None  # type: ignore[no-untyped-call]

    @once
    def _whole(self) -> SymCache | None:
        if self._stored:
            return self._stored
        table, key = _convert(dwarf_image(self._elf)[0]), _cache_key(self._elf)
        if table and key and self._elf.source.read(0, 1):  # which fails if the file changed while we read it
            disk_cache.store(*key, table.open_stream().read())  # type: ignore[no-untyped-call]
        return table

    def _frames(self, table: SymCache | None, address: int, holder: Symbol | None) -> tuple[SourceFrame, ...]:
        if table is None or not 0 <= address < 1 << 32:
            return ()
        # SymCache.lookup wraps this call, and takes twice as long.
        result = lib.symbolic_symcache_lookup(table._objptr, address)
        frames = []
        for item in result.items[0 : result.len] if result.len else ():
            name, path = item.symbol, item.full_path
            file = ffi.unpack(path.data, path.len) if path.len else b""
            frames.append(self._frame(ffi.unpack(name.data, name.len) if name.len else b"", file, item.line))
        lib.symbolic_lookup_result_free(ffi.addressof(result))
        if frames and holder and holder.linkage_name != frames[-1].linkage_name:
            frames[-1] = SourceFrame(holder.name, holder.linkage_name, frames[-1].file, frames[-1].line)
        return tuple(frames)


def _function_names(raw: bytes) -> tuple[str, str]:
    linkage_name = printable(raw) or "??"
    return shown_name(linkage_name), linkage_name


def _cache_key(elf: Elf) -> tuple[str, str] | None:
    """The name and the origin of the file's entry, if it deserves one."""
    sizes = [s.size for s in elf.sections if s.name.startswith((".debug_", ".zdebug_"))]
    if not elf.build_id or sum(sizes) < CACHED_FROM_BYTES:
        return None
    # Files of one build can hold more or less of its DWARF.
    return f"{elf.build_id.hex()}-{sum(sizes)}.lines", f"{_CONVERSION} {SYMCACHE_LATEST_VERSION} {sizes}"


def _converted_unit(elf: Elf, addresses: U64) -> tuple[Unit, SymCache | None] | None:
    units = list(units_with_code(debug_section(elf, ".debug_aranges"), elf.layout))
    unit = next((unit for unit in units if unit.holds(addresses)), None)
    if unit is None or len(units) == 1:
        return None
    image, places = dwarf_image(elf)
    abbrev, info = (memoryview(image)[places[name]] for name in (".debug_abbrev", ".debug_info"))
    abbrev[:] = without_other_code(abbrev, info, elf.layout, unit, units)
    return unit, _convert(image)


def _convert(image: bytearray) -> SymCache | None:
    buffer = ffi.from_buffer("uint8_t[]", image)
    try:
        archive = Archive.from_bytes(buffer)
        return next(archive.iter_objects()).make_symcache()
    except SymbolicError:
        return None
