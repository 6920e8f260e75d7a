"""Which lines a listing has in each mode, and on which of them each instruction's cost goes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.annotation_source import Place, SourceMap
from perftui.core.arrays import I64
from perftui.core.view.listing_style import Mode

_CONTEXT = 2  # lines of source around those that have code
_LONGEST_GAP = 40  # lines without code; a longer run is left out


class LineKind(Enum):
    INSTRUCTION = auto()
    SOURCE = auto()
    INLINED = auto()  # a line of an inlined function
    FILE = auto()  # the heading of a file's lines
    GAP = auto()
    UNPLACED = auto()  # stands for the instructions that have no line


class Line(NamedTuple):
    kind: LineKind
    instruction: int | None = None  # the first that it holds or leads up to
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Outline:
    mode: Mode
    lines: Sequence[Line]
    row_of: I64  # by instruction


@lru_cache(maxsize=2 * len(Mode))  # a key that changes the style must not wait for this
def outline(instructions: int, source: SourceMap | None, mode: Mode) -> Outline:
    """The outline is of the assembly alone while there is no source to show."""
    if mode is Mode.ASSEMBLY or source is None or not source.files:
        lines = [Line(LineKind.INSTRUCTION, number) for number in range(instructions)]
        return Outline(Mode.ASSEMBLY, lines, np.arange(instructions))
    if mode is Mode.MIXED:
        lines = list(_mixed(source))
        return Outline(mode, lines, np.flatnonzero([line.kind is LineKind.INSTRUCTION for line in lines]))
    lines = list(_source_alone(source))
    rows = {line.place: row for row, line in enumerate(lines) if line.instruction is not None}
    return Outline(mode, lines, np.array([rows[place] for place in source.own]))


def _mixed(source: SourceMap) -> Iterator[Line]:
    last_own: Place | None = None
    last_inlined: Place | None = None
    for number, (own, inlined) in enumerate(zip(source.own, source.inlined, strict=True)):
        if own and (own != last_own or (last_inlined and not inlined)) and source.text(own) is not None:
            yield Line(LineKind.SOURCE, number, own)
        if inlined and (own, inlined) != (last_own, last_inlined) and source.text(inlined) is not None:
            yield Line(LineKind.INLINED, number, inlined)
        last_own, last_inlined = own, inlined
        yield Line(LineKind.INSTRUCTION, number)


def _source_alone(source: SourceMap) -> Iterator[Line]:
    first_instruction: dict[Place | None, int] = {}
    for number, place in enumerate(source.own):
        first_instruction.setdefault(place, number)
    with_code = defaultdict(list)
    for place in filter(None, first_instruction):
        with_code[place.file].append(place.line)
    for file, numbers in with_code.items():
        yield Line(LineKind.FILE, place=Place(file, 0))
        length = len(source.files[file].lines)
        previous = None
        for number in _with_context(sorted(numbers), length):
            if previous and previous + 1 < number <= length:
                yield Line(LineKind.GAP)
            yield Line(LineKind.SOURCE, first_instruction.get(Place(file, number)), Place(file, number))
            previous = number
    if None in first_instruction:
        yield Line(LineKind.UNPLACED, first_instruction[None])


def _with_context(numbers: list[int], length: int) -> list[int]:
    shown = set(numbers)
    for number, following in zip(numbers, [*numbers[1:], numbers[-1]], strict=True):
        last = following if number < following <= number + _LONGEST_GAP else number + _CONTEXT
        shown.update(range(max(number - _CONTEXT, 1), min(last, length) + 1))
    return sorted(shown)
