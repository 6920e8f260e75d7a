"""The row model. The screen, --stdio and the P dump all render a Table, so they cannot disagree."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from perftui.core.profile import Profile
from perftui.core.view.cells import Cell, Column


class Subject(NamedTuple):
    """What a row is about, as far as it is about one thing. Keys such as zoom and annotate act on this."""

    profile: Profile
    frame: int = -1  # in the row's function
    dso: str = ""
    comm: str = ""
    tid: int = -1

    @property
    def function(self) -> int:
        return int(self.profile.frames.function[self.frame]) if self.frame >= 0 else -1

    @property
    def name(self) -> str:
        return self.profile.functions.name[self.function] if self.frame >= 0 else ""

    @property
    def overload(self) -> str:
        """The mangled name, if another function is shown under the same name. `annotate` takes it."""
        table = self.profile.functions
        mangled = table.linkage_name[self.function] if self.frame >= 0 else ""
        return mangled if mangled.startswith("_Z") and table.name.count(self.name) > 1 else ""

    def at(self, frame: int) -> Subject:
        """The same thread, in the function of a frame."""
        profile = self.profile
        binary = profile.binaries[profile.functions.binary[profile.frames.function[frame]]]
        return self._replace(frame=frame, dso=binary.name)


class Shape(Enum):
    COLUMNS = auto()  # a cell for each of the table's columns
    CALL = auto()  # figures, a name, and a note that may be empty
    CHAIN = auto()  # a figure, then the name of each frame


class Item:
    """One row, and the rows that it opens into."""

    __slots__ = ("_children", "cells", "is_open")
    shape = Shape.COLUMNS
    continues_chains = False  # whether an only child stays at this item's indentation

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self.is_open = False
        self._children: Sequence[Item] | None = None

    @property
    def subject(self) -> Subject | None:
        return None

    @property
    def children(self) -> Sequence[Item]:
        """The most important first."""
        if self._children is None:
            self._children = self.make_children()
        return self._children

    @property
    def can_open(self) -> bool:
        return self.may_open if self._children is None else bool(self._children)

    @property
    def may_open(self) -> bool:
        """An item whose children are costly to find answers from its weight, so that scrolling stays quick."""
        return bool(self.children)

    def make_children(self) -> Sequence[Item]:
        return ()


class Table(ABC):
    """Top-level items are made when they are asked for: a screen needs fifty of a hundred thousand."""

    heading: Sequence[str]
    columns: Sequence[Column]
    is_nested = False  # whether items open into more rows with columns, and not into call trees
    shifts_rows = False  # whether text indents the whole of a nested row, as perf's --hierarchy does

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def items(self, start: int, stop: int) -> Sequence[Item]:
        """New, closed items. `stop` may lie past the end."""

    def find(self, subject: Subject) -> int:
        """The first item that is about the subject, or else 0."""
        return 0

    def trail(self, subject: Subject) -> Sequence[int]:
        """Which child to take at each level, to reach the subject from the item that `find` gives."""
        return ()
