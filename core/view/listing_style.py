"""The choices that change how an annotation is listed."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from perftui.core.analysis.query import Figure
from perftui.core.disasm import Syntax
from perftui.core.source import SourceOptions


class Mode(StrEnum):
    ASSEMBLY = auto()
    MIXED = "assembly with source"
    SOURCE = auto()


class Labels(StrEnum):
    """Which instructions show where they are."""

    TARGETS = "jump targets"
    CALLS = "jump targets and calls"
    ALL = "every instruction"


@dataclass(frozen=True, slots=True)
class ListingStyle:
    mode: Mode = Mode.MIXED
    classic: bool = False  # the layout of `perf annotate --stdio`

    figure: Figure = Figure.PERCENT
    global_base: bool = False  # shares of the whole recording, not of the function
    hits: bool = False  # shares of the number of samples, not of the period
    callees: bool | None = None  # None: in source mode, and for a function with no samples of its own
    min_max: bool = False

    labels: Labels = Labels.TARGETS
    full_addresses: bool = False
    raw: bool = False  # addresses and operands as the disassembler gave them
    encodings: bool = False
    draw_jumps: bool = True
    jump_counts: bool = False
    line_numbers: bool = True
    locations: bool = False
    full_paths: bool = False

    @property
    def percent_type(self) -> str:
        return f"{'global' if self.global_base else 'local'} {'hits' if self.hits else 'period'}"


@dataclass(frozen=True, slots=True)
class AnnotateOptions:
    syntax: Syntax = Syntax.ATT
    style: ListingStyle = field(default_factory=ListingStyle)
    source: SourceOptions = field(default_factory=SourceOptions)
