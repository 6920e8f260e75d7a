"""Cells and columns: text with a meaning, which the screen turns into colour."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import lru_cache
from typing import NamedTuple


class Tone(StrEnum):
    PLAIN = auto()
    DIM = auto()  # of little interest: a tiny share, a note, a change within noise
    WARM = auto()
    HOT = auto()
    KERNEL = auto()
    LIBRARY = auto()
    JIT = auto()
    GROWTH = auto()
    SHRINK = auto()
    MARK = auto()  # a place picked within a line


class Cell(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN


class ColumnKind(Enum):
    FIGURE = auto()  # right-aligned, and never cut
    DETAIL = auto()  # left-aligned, and never cut
    LABEL = auto()  # left-aligned; gives up width first
    NAME = auto()  # left-aligned; has first claim on the width


@dataclass(frozen=True, slots=True)
class Column:
    title: str
    kind: ColumnKind
    width: int  # of its title or its widest cell
    is_minor: bool = False  # a figure that a narrow screen drops first


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0


def heat(share: float) -> Tone:
    """perf's two steps: red from 5%, green from 0.5%."""
    return Tone.HOT if share >= 5 else Tone.WARM if share >= 0.5 else Tone.DIM


@lru_cache(maxsize=4096)  # most rows of a long table have one of a few small weights
def percent_cell(part: float, whole: float) -> Cell:
    """The one place where a share becomes text."""
    share = percent(part, whole)
    return Cell(f"{share:.2f}%", heat(share))
