"""A kernel's symbol listing: lines of `ADDRESS TYPE NAME`, then a tab and `[MODULE]` for loaded code."""

import numpy as np

from perftui.core.arrays import I64, U64
from perftui.core.symbols._listing import split_lines
from perftui.core.symbols.files import Unusable
from perftui.core.symbols.once import once
from perftui.core.symbols.table import GLOBAL, LOCAL, WEAK, AliasedTable, Entries

_PAGE = 4096
_UNUSED = 255
_RANK_OF_TYPE = np.full(256, _UNUSED, np.uint8)
_RANK_OF_TYPE[list(b"TDBtdbwW")] = [GLOBAL] * 3 + [LOCAL] * 4 + [WEAK]


class Kallsyms:
    """Raises Unusable if the text lists no addresses."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._address, self._type, *places = split_lines(self._text, False)
        self._name, self._name_end, self._line_end = (column.view(np.int64) for column in places)
        if not self._address.any():
            raise Unusable("its addresses are hidden" if len(self._address) else "not a symbol listing")
        self._rank = _RANK_OF_TYPE[self._type.view(np.int64)]
        self._usable = (self._rank != _UNUSED) & (np.frombuffer(self._text, np.uint8)[self._name] != ord("$"))

    def address_of(self, name: str) -> int | None:
        """Of a symbol of the kernel itself."""
        at = self._text.find(b" %s\n" % name.encode(errors="replace")) + 1
        rows = np.flatnonzero(self._name == at)
        return int(self._address[rows[0]]) if len(rows) else None

    def kernel_table(self, shift: int) -> AliasedTable:
        """The kernel's own symbols, moved by `shift`."""
        return self._table(np.flatnonzero(self._usable & (self._name_end == self._line_end)), shift)

    def module_start(self, module: str) -> int | None:
        """The address of a module's first function."""
        rows = self._module_rows(module)
        code = self._address[rows[self._type[rows] | 32 == ord("t")]]
        return int(code.min()) if len(code) else None

    def module_table(self, module: str, shift: int) -> AliasedTable:
        return self._table(self._module_rows(module), shift)

    def _module_rows(self, module: str) -> I64:
        return np.array(self._modules.get(f"[{module}]".encode(errors="replace"), []), np.int64)

    @once
    def _modules(self) -> dict[bytes, list[int]]:
        rows = np.flatnonzero(self._usable & (self._name_end < self._line_end))
        modules: dict[bytes, list[int]] = {}
        tags = zip(rows.tolist(), self._name_end[rows].tolist(), self._line_end[rows].tolist(), strict=True)
        for row, tab, end in tags:
            modules.setdefault(self._text[tab + 1 : end], []).append(row)
        return modules

    def _table(self, rows: I64, shift: int) -> AliasedTable:
        def names(wanted: I64) -> list[bytes]:
            lines = rows[wanted]
            places = zip(self._name[lines].tolist(), self._name_end[lines].tolist(), strict=True)
            return [self._text[start:end] for start, end in places]

        start = self._address[rows] + np.uint64(shift % 2**64)
        return AliasedTable([Entries(start, np.zeros_like(start), _limits(start), self._rank[rows], names)])


def _limits(start: U64) -> U64:
    """No function is larger than this. Past the last symbol, and in wide gaps, other code may lie."""
    limit = start + np.uint64(256 * _PAGE)
    last = start == start.max(initial=0)
    limit[last] = start[last] + np.uint64(2 * _PAGE - 1) & ~np.uint64(_PAGE - 1)
    return limit
