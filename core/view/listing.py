"""An annotation as rows. The screen, --stdio, --stdio2 and the P dump all show these."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from perftui.core.analysis.annotation import Annotation
from perftui.core.analysis.annotation_source import Place, SourceMap
from perftui.core.disasm import Flow
from perftui.core.printable import printable
from perftui.core.source import Match
from perftui.core.view.cells import Cell, Tone
from perftui.core.view.listing_assembly import Assembly
from perftui.core.view.listing_figures import Figures
from perftui.core.view.listing_outline import Line, LineKind, outline
from perftui.core.view.listing_style import ListingStyle, Mode

_ENCODING_WIDTH = 3 * 10
_NO_LINES = "{} has no source lines for this function; build with -g, or install its debug file"
_SOURCE_NOTICES = {
    Match.MISSING: "{} was not found; name its folder with --source-dir",
    Match.OTHER_CHECKSUM: "{} has changed since the build, so it is not shown",
    Match.NEWER: "{} is newer than the binary, so it is not shown; --source-dir shows it unchecked",
    Match.UNCHECKED: "{} is newer than the binary, so lines marked ? may not match",
}


class ListingRow(NamedTuple):
    """The cells are padded, and make the line when joined."""

    margin: list[Cell]  # figures and labels
    body: list[Cell]
    source: Place | None = None  # set if the last cell is the end of this line of source

    @property
    def text(self) -> str:
        return "".join([cell.text for cell in self.margin + self.body]).rstrip()


class Listing:
    """Rows are made on demand, so a new style costs little even for a large function."""

    def __init__(self, annotation: Annotation, source: SourceMap | None, style: ListingStyle) -> None:
        self.annotation, self.source, self.style = annotation, source, style
        self.outline = outline(len(annotation.instructions), source, style.mode)
        self.figures = Figures(annotation, self.outline, style)
        self._assembly = Assembly(annotation, style)
        self._has_code = self.outline.mode is not Mode.SOURCE
        self._label_width = max(self._assembly.label_width * self._has_code, 6)

    def __len__(self) -> int:
        return len(self.outline.lines)

    @property
    def hottest_row(self) -> int:
        return next(iter(self.figures.hot_rows()), 0)

    @property
    def titles(self) -> str:
        return " ".join(column.title.rjust(column.width) for column in self.figures.columns)

    @property
    def notices(self) -> dict[Match, str]:
        """Why the function's source is not all there, once for each cause."""
        if self.source is None or self.style.mode is Mode.ASSEMBLY:
            return {}
        if not self.source.files:
            return {Match.MISSING: _NO_LINES.format(self.annotation.binary.name)}
        files = [self.source.files[file] for file in self.source.own_files]
        first = {file.match: file for file in reversed(files) if file.match is not Match.SAME}
        return {match: _SOURCE_NOTICES[match].format(printable(file.path)) for match, file in first.items()}

    def row(self, row: int, cursor: int | None = None) -> ListingRow:
        """With a cursor, the margin has room for the jump that starts there."""
        line = self.outline.lines[row]
        margin = [
            Cell((cell := column.cell(row)).text.rjust(column.width) + " ", cell.tone)
            for column in self.figures.columns
        ]
        if self.style.classic:
            margin.append(Cell(": "))
        if self.style.jump_counts and self._has_code:
            margin.append(Cell(f"{self._jump_count(line) or '':>3} ", Tone.DIM))
        margin.append(Cell(self._label(line).rjust(self._label_width) + " ", Tone.DIM))
        if cursor is not None and self.style.draw_jumps and self._has_code:
            margin.append(Cell(self._drawn_jump(row, cursor)))
        has_text = line.kind in (LineKind.SOURCE, LineKind.INLINED) and self._source_text(line) is not None
        return ListingRow(margin, self._body(line), line.place if has_text else None)

    def jump_from(self, row: int) -> int | None:
        """The row that this one jumps to, if that is in the function."""
        kind, number, _ = self.outline.lines[row]
        if kind is not LineKind.INSTRUCTION or number is None:
            return None
        instruction = self.annotation.instructions[number]
        if instruction.flow is not Flow.JUMP or instruction.target is None:
            return None
        target = self.annotation.instruction_at(instruction.target)
        return None if target is None else int(self.outline.row_of[target])

    def instruction_near(self, row: int) -> int:
        """The row's costliest instruction, or else the next row's first. It outlasts a change of mode."""
        lines = self.outline.lines
        if len(held := (self.outline.row_of == row).nonzero()[0]):
            cost = self.annotation.costs[0]
            return int(held[(cost.own.period[held] + cost.callees.period[held]).argmax()])
        numbers = (lines[other].instruction for other in chain(range(row, len(lines)), range(row, -1, -1)))
        return next(number for number in numbers if number is not None)

    def matches(self, text: str, row: int, step: int) -> Iterator[int]:
        """The rows that hold the text, from the one after `row` round to itself. Case and spacing are ignored."""
        wanted = "".join(text.lower().split())
        for distance in range(1, len(self) + 1):
            other = (row + distance * step) % len(self)
            if wanted in self._searched_text(self.outline.lines[other]).lower().replace(" ", ""):
                yield other

    def describe(self, row: int) -> str:
        """Where the row is, and what may run off the screen: its source, or the name that it refers to."""
        kind, number, place = self.outline.lines[row]
        if kind is not LineKind.INSTRUCTION or number is None:
            text = self._source_text(self.outline.lines[row]) or ""
            return f"{self.location(place)}  {text.lstrip()}" if place and place.line else ""
        instruction = self.annotation.instructions[number]
        places = filter(None, (self.source.own[number], self.source.inlined[number]) if self.source else ())
        symbol = self.annotation.symbols.get(instruction.target or instruction.reference or -1)
        parts = f"{instruction.address:#x}", " › ".join(map(self.location, places)), symbol and symbol.name
        return "  ".join(filter(None, parts))

    def location(self, place: Place) -> str:
        return (
            f"{printable(place.file if self.style.full_paths else os.path.basename(place.file))}:{place.line}"
        )

    def _searched_text(self, line: Line) -> str:
        if line.kind is not LineKind.INSTRUCTION or line.instruction is None:
            return self._source_text(line) or ""
        each, assembly = self.annotation.instructions[line.instruction], self._assembly
        return f"{assembly.label(each)}{each.mnemonic}{assembly.operands(each)}{assembly.comment(each)}"

    def _jump_count(self, line: Line) -> int:
        if line.kind is not LineKind.INSTRUCTION or line.instruction is None:
            return 0
        return self._assembly.jumps_to[self.annotation.instructions[line.instruction].address]

    def _label(self, line: Line) -> str:
        match line:
            case Line(LineKind.INSTRUCTION, int(number)):
                return self._assembly.label(self.annotation.instructions[number])
            case Line(LineKind.SOURCE, _, Place(_, number)) if self.style.line_numbers:
                return f"{number} "
        return ""

    def _drawn_jump(self, row: int, cursor: int) -> str:
        target = self.jump_from(cursor)
        if target is None or not min(cursor, target) <= row <= max(cursor, target):
            return "  "
        if row not in (cursor, target):
            return "│ "
        return ("┌" if row == min(cursor, target) else "└") + ("▶" if row == target else "─")

    def _body(self, line: Line) -> list[Cell]:
        match line:
            case Line(LineKind.INSTRUCTION, int(number)):
                return self._instruction(number)
            case Line(LineKind.FILE, _, Place(file)) if self.source:
                return [Cell(printable(self.source.files[file].path), Tone.DIM)]
            case Line(_, _, Place() as place):
                return self._source_line(line, place)
        return [Cell("⋮" if line.kind is LineKind.GAP else "(instructions with no source line)", Tone.DIM)]

    def _instruction(self, number: int) -> list[Cell]:
        instruction, assembly = self.annotation.instructions[number], self._assembly
        text = f"{assembly.arrow(instruction)} {instruction.mnemonic:<7} {assembly.operands(instruction)}"
        is_code = instruction.flow is not Flow.DATA
        cells = [Cell(text, Tone.PLAIN if is_code else Tone.DIM)]
        if self.style.encodings:
            offset = instruction.address - self.annotation.routine.symbol.start
            encoding = self.annotation.code.data[offset : offset + instruction.size].hex(" ")
            cells.insert(0, Cell(f"{encoding} ".ljust(_ENCODING_WIDTH), Tone.DIM))
        if comment := assembly.comment(instruction):
            cells.append(Cell(f"  {comment}", Tone.DIM))
        if self.style.locations and self.source and (place := self.source.innermost(number)):
            cells.append(Cell(f"  // {self.location(place)}", Tone.DIM))
        return cells

    def _source_line(self, line: Line, place: Place) -> list[Cell]:
        text = self._source_text(line)
        if text is None or self.source is None:
            return [Cell(self.location(place), Tone.DIM)]
        lead = "? " * (self.source.files[place.file].match is Match.UNCHECKED)
        if line.kind is LineKind.INLINED:
            lead += f"{self.location(place)}  "
        return [Cell(lead, Tone.DIM), Cell(text.lstrip() if self._has_code else text)]

    def _source_text(self, line: Line) -> str | None:
        if self.source is None or line.place is None or line.kind is LineKind.FILE:
            return None
        text = self.source.text(line.place)
        return text and shown_source(text)


def shown_source(line: str) -> str:
    return printable(line.rstrip().expandtabs())
