"""The MD5 sums of source files that DWARF 5 line tables may hold (DWARF 5, section 6.2.4)."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress

from perftui.core.printable import printable
from perftui.core.symbols.dwarf_image import debug_section
from perftui.core.symbols.elf import Elf

_PATH, _DIRECTORY, _MD5 = 1, 2, 5
_STRING, _STRP, _UDATA, _LINE_STRP = 0x08, 0x0E, 0x0F, 0x1F
_FIXED_SIZES = {0x0B: 1, 0x05: 2, 0x06: 4, 0x07: 8, 0x1E: 16}  # data1, data2, data4, data8, data16


class Checksums:
    def __init__(self, elf: Elf) -> None:
        strings = {_STRP: ".debug_str", _LINE_STRP: ".debug_line_str"}
        self._sums: dict[str, set[bytes]] = {}
        for unit in _units(elf, {form: debug_section(elf, name) for form, name in strings.items()}):
            with suppress(LookupError, EOFError):
                for path, md5 in unit.sums():
                    self._sums.setdefault(printable(path), set()).add(md5)

    def md5(self, file: str) -> bytes:
        """Empty if no unit has a sum for the file, or if two have different ones."""
        sums = self._sums.get(os.path.normpath(file), ())
        return next(iter(sums)) if len(sums) == 1 else b""


class _Unit:
    """A cursor in one line table header. Raises EOFError or LookupError for damage and unknown forms."""

    def __init__(self, data: bytes, elf: Elf, offset_size: int, strings: dict[int, bytes]) -> None:
        self._stream = io.BytesIO(data)
        self._order = elf.layout.order
        self._offset_size = offset_size
        self._strings = strings

    def sums(self) -> Iterator[tuple[bytes, bytes]]:
        if self._number(self._take(2)) != 5:
            return
        self._take(2 + self._offset_size + 5)
        self._take(max(self._take(1)[0] - 1, 0))  # the lengths of the standard opcodes
        folders = [entry[_PATH] for entry in self._entries(needing=_PATH)]
        for entry in self._entries(needing=_MD5):
            number = self._number(entry.get(_DIRECTORY, b""))
            folder = os.path.join(folders[0], folders[number]) if number else folders[0]
            yield os.path.normpath(os.path.join(folder, entry[_PATH])), entry[_MD5]

    def _entries(self, needing: int) -> Iterator[dict[int, bytes]]:
        forms = [(self._leb128(), self._leb128()) for _ in range(self._take(1)[0])]
        for _ in range(self._leb128() if needing in dict(forms) else 0):
            yield {content: self._value(form) for content, form in forms}

    def _value(self, form: int) -> bytes:
        if form == _STRING:
            return b"".join(iter(lambda: self._take(1), b"\0"))
        if form == _UDATA:
            return self._leb128().to_bytes(10, self._order)
        if form in self._strings:
            start = self._number(self._take(self._offset_size))
            return self._strings[form][start : start + 4096].partition(b"\0")[0]
        return self._take(_FIXED_SIZES[form])

    def _leb128(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            [byte] = self._take(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    def _number(self, data: bytes) -> int:
        return int.from_bytes(data, self._order)

    def _take(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise EOFError
        return data


def _units(elf: Elf, strings: dict[int, bytes]) -> Iterator[_Unit]:
    data, at = debug_section(elf, ".debug_line"), 0
    while at < len(data):
        skip, offset_size = (4, 8) if data[at : at + 4] == b"\xff" * 4 else (0, 4)
        start = at + skip + offset_size
        at = start + int.from_bytes(data[at + skip : start], elf.layout.order)
        yield _Unit(data[start:at], elf, offset_size, strings)
