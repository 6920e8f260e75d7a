"""A flame graph: boxes as wide as their weights, a level of calls to each line, the root on top."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from perftui.core.analysis.call_graph import CallGraph
from perftui.core.analysis.call_tree import CallNode
from perftui.core.analysis.names import functions_where, matcher
from perftui.core.analysis.query import Order
from perftui.core.view.cells import Tone, percent_cell
from perftui.core.view.table import Subject
from perftui.core.view.tones import frame_tones


class FlameNode(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def weight(self) -> float:
        """No less than the sum of its children's."""

    @property
    def figures(self) -> str:
        """Its shares, as the status line and the dump show them."""

    @property
    def tone(self) -> Tone: ...

    @property
    def strength(self) -> float:
        """From 0 to 1: how strongly GROWTH and SHRINK are coloured."""

    @property
    def subject(self) -> Subject | None: ...

    def children(self, least: float) -> Sequence[FlameNode]:
        """Those that weigh at least `least`, heaviest first."""


@dataclass(frozen=True, slots=True)
class Flame:
    root: FlameNode
    # Which child to take at each level to reach a subject.
    trail: Callable[[Subject], Sequence[int]] = lambda subject: ()
    is_match: Callable[[str], object] | None = None  # for the search, by name
    note: str = ""  # such as the share that matches


@dataclass(slots=True, eq=False)
class Box:
    node: FlameNode
    parent: Box | None
    place: int  # among its siblings
    left: float  # in columns
    right: float
    children: list[Box] = field(default_factory=list)  # once their level is laid out

    @property
    def columns(self) -> range:
        return range(round(self.left), round(self.right))

    def lineage(self) -> list[Box]:
        """From the root down to this box."""
        boxes = [self]
        while boxes[-1].parent:
            boxes.append(boxes[-1].parent)
        return boxes[::-1]

    @property
    def trail(self) -> tuple[int, ...]:
        return tuple(box.place for box in self.lineage()[1:])


class FlameLayout:
    """The boxes that are at least a column wide when one node fills the width. Levels are laid out on demand."""

    def __init__(self, root: FlameNode, zoom: Sequence[int], width: int) -> None:
        self.width = width
        self.zoom = tuple(zoom)
        box = Box(root, None, 0, 0, width)
        self._levels = [[box]]
        for place in zoom:
            wide = box.node.children(box.node.weight / max(width, 1))
            node = wide[place] if place < len(wide) else box.node.children(0)[place]
            box.children = [Box(node, box, place, 0, width)]
            self._levels.append(box.children)
            box = box.children[0]
        self._column = box.node.weight / max(width, 1) or 1  # the weight of one

    def level(self, depth: int) -> list[Box]:
        while len(self._levels) <= depth and self._levels[-1]:
            self._levels.append([*self._lay_out_children(box) for box in self._levels[-1]])
        return self._levels[depth] if depth < len(self._levels) else []

    def box_at(self, depth: int, column: int) -> Box | None:
        return next((box for box in self.level(depth) if column in box.columns), None)

    def follow(self, trail: Sequence[int]) -> Box:
        """The last box of a trail that is wide enough to be shown."""
        box = self._levels[0][0]
        for depth, place in enumerate(trail, 1):
            self.level(depth)
            child = next((child for child in box.children if child.place == place), None)
            if child is None:
                break
            box = child
        return box

    def lines(self) -> Iterator[str]:
        """Each box with its figures, indented by its depth."""
        pending = [(self._levels[0][0], 0)]
        while pending:
            box, depth = pending.pop()
            self.level(depth + 1)
            yield f"{'  ' * depth}{box.node.figures} {box.node.name}"
            pending += [(child, depth + 1) for child in reversed(box.children)]

    def _lay_out_children(self, box: Box) -> list[Box]:
        left = box.left
        # Rounding must not cost a node that is exactly one column wide its place.
        for place, node in enumerate(box.node.children(self._column * (1 - 1e-9))):
            box.children.append(Box(node, box, place, left, left := left + node.weight / self._column))
        return [child for child in box.children if child.columns]


@dataclass(frozen=True, slots=True)
class _CallFlameNode:
    graph: CallGraph
    call: CallNode
    strength = 1.0

    @property
    def name(self) -> str:
        return self.call.name if self.call.frame >= 0 else "all"

    @property
    def weight(self) -> float:
        return self.call.period

    @property
    def figures(self) -> str:
        return percent_cell(self.call.period, self.graph.total).text

    @property
    def tone(self) -> Tone:
        return frame_tones(self.graph.profile)[self.call.frame] if self.call.frame >= 0 else Tone.DIM

    @property
    def subject(self) -> Subject | None:
        return Subject(self.graph.profile).at(self.call.frame) if self.call.frame >= 0 else None

    def children(self, least: float) -> list[_CallFlameNode]:
        return [_CallFlameNode(self.graph, child) for child in self.call.children(least)]


def call_flame(graph: CallGraph, order: Order, search: str = "") -> Flame:
    root = _CallFlameNode(graph, graph.tree(order))

    def trail(subject: Subject) -> list[int]:
        return graph.trail_to(subject.function, root.call)

    if not search:
        return Flame(root, trail)
    is_match = matcher(search)
    share = percent_cell(graph.period_through(functions_where(graph.profile, is_match)), graph.total)
    return Flame(root, trail, is_match, f"{share.text} matches")
