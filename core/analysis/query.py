"""The Query: everything that can change about a view without reading the recording again."""

from dataclasses import dataclass, field
from enum import StrEnum, auto


class Basis(StrEnum):
    """What the rows of a table count."""

    SAMPLES = auto()
    BRANCHES = auto()  # each branch entry weighs 1
    HISTORY = auto()  # samples, whose trees hold the branches that led to them


class Weight(StrEnum):
    """By the names of their fields in perf."""

    CHILDREN = "overhead_children"
    SELF = "overhead"
    SAMPLES = "sample"


class TreeStyle(StrEnum):
    GRAPH = auto()  # shares of the event's total
    FRACTAL = auto()  # shares of the parent
    FLAT = auto()  # whole chains, a frame a line
    FOLDED = auto()  # whole chains, a chain a line
    NONE = auto()


class Order(StrEnum):
    """Which end of a chain a tree starts from."""

    CALLER = auto()
    CALLEE = auto()


class FrameKey(StrEnum):
    """What two frames must share to be one node of a tree."""

    FUNCTION = auto()
    ADDRESS = auto()
    SRCLINE = auto()


class Figure(StrEnum):
    PERCENT = auto()
    PERIOD = auto()
    COUNT = auto()


@dataclass(frozen=True, slots=True)
class TreeOptions:
    style: TreeStyle = TreeStyle.GRAPH
    threshold: float = 0.5  # percent
    limit: int = 0  # the most branches shown under one node; 0 for all
    order: Order = Order.CALLER
    key: FrameKey = FrameKey.FUNCTION
    figure: Figure = Figure.PERCENT

    def base(self, total: int, parent: int) -> int:
        """The period that is 100% for a node, given the event's and its parent's."""
        return parent if self.style is TreeStyle.FRACTAL else total

    def least(self, total: int, parent: int) -> float:
        """The period that a node needs to be shown."""
        return self.base(total, parent) * self.threshold / 100


class TransformKind(StrEnum):
    FOCUS = "focus"  # keeps what the function calls, from its outermost call
    HIDE = "hide"  # drops the samples that pass through the function
    MERGE = "merge"  # gives the function's time and callees to its callers
    MERGE_DSO = "merge-dso"  # the same for a whole shared object
    COLLAPSE_RECURSION = "collapse-recursion"
    IGNORE_CALLEES = "ignore-callees"  # the target is a regular expression


@dataclass(frozen=True, slots=True)
class Transform:
    kind: TransformKind
    target: str = ""  # a name, as shown


@dataclass(frozen=True, slots=True)
class Query:
    """An empty filter lets everything through."""

    events: tuple[int, ...] = (0,)  # rows of Profile.events, shown side by side. Trees are of the first
    basis: Basis = Basis.SAMPLES

    # These drop samples from the total too.
    cpus: frozenset[int] = frozenset()
    times: tuple[tuple[int, int], ...] = ()  # ranges of nanoseconds, both ends included

    # These hide samples or rows, and keep the total unless `relative` is set.
    comms: frozenset[str] = frozenset()
    pids: frozenset[int] = frozenset()
    tids: frozenset[int] = frozenset()
    dsos: frozenset[str] = frozenset()
    symbols: frozenset[str] = frozenset()
    pattern: str = ""  # searched in function names: a regular expression, or else plain text
    kernel_only: bool = False
    hide_unresolved: bool = False
    needs_parent: bool = False  # keeps the samples that have a caller matching `parent`
    transforms: tuple[Transform, ...] = ()
    relative: bool = False

    sort: tuple[str, ...] = ("comm", "dso", "symbol")  # names from sort_keys.KEYS
    parent: str = "^sys_|^do_page_fault"  # the regular expression behind the `parent` key
    children: bool = False
    order_by: Weight = Weight.CHILDREN  # without `children`, that is Self too
    order_by_event: int = 0  # a position in `events`
    percent_limit: float = 0
    tree: TreeOptions = field(default_factory=TreeOptions)
