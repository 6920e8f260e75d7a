"""What was found for a binary, and the record of the search."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from perftui.core.arrays import U64
from perftui.core.binary import Code, Problem, Section, SourceFrame, SourceStamp, Symbol
from perftui.core.printable import printable
from perftui.core.symbols.files import Missing, Unusable
from perftui.core.symbols.table import AliasedTable, SymbolTable


class Contents:
    """Names alone. Subclasses have a file with more in it. The methods are those of `Binary`."""

    def __init__(self, table: SymbolTable | None = None) -> None:
        self._table = table

    def table(self) -> SymbolTable:
        if self._table is None:
            self._table = AliasedTable([])
        return self._table

    def source_frames(self, addresses: U64) -> list[tuple[SourceFrame, ...]]:
        return [()] * len(addresses)

    def _holders(self, addresses: U64) -> list[Symbol | None]:
        """The symbol at each address."""
        numbers = self.table().symbols_at(addresses).tolist()
        wanted = sorted(set(numbers) - {-1})
        symbols = dict(zip(wanted, self.table().symbols(wanted), strict=True))
        return [symbols.get(number) for number in numbers]

    def source_stamp(self, file: str, address: int) -> SourceStamp:
        return SourceStamp(b"", 0)

    def code(self, start: int, size: int) -> Code | None:
        return None

    def section(self, name: str) -> Section | None:
        return None


@dataclass(frozen=True, slots=True)
class Found:
    contents: Contents = field(default_factory=Contents)
    problem: Problem | None = None
    addresses: Callable[[U64], U64] = lambda offsets: offsets


class Trail:
    """The places where we looked for one binary, and what was wrong with each."""

    def __init__(self) -> None:
        self._verdicts: dict[str, str] = {}
        self.refusal = ""  # why the first file that was there could not be used

    def attempt[T](self, place: str, load: Callable[[str], T]) -> T | None:
        try:
            return load(place)
        except Unusable as error:
            self.note(place, str(error))
            if not isinstance(error, Missing):
                self.refusal = self.refusal or f"{place}: {error}"
            return None

    def note(self, place: str, verdict: str) -> None:
        self._verdicts.setdefault(place, verdict)

    def extend(self, other: Trail) -> None:
        self._verdicts |= other._verdicts

    def problem(self, reason: str, remedy: str) -> Problem:
        searched = tuple(printable(f"{place}: {verdict}") for place, verdict in self._verdicts.items())
        return Problem(printable(reason), searched, printable(remedy))


def quoted(path: str) -> str:
    return shlex.quote(printable(path))
