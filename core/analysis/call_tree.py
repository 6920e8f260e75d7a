"""Call trees over weighted paths. A node's children are found when they are asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perftui.core.analysis import names
from perftui.core.analysis._walker import Walker
from perftui.core.analysis.paths import Paths
from perftui.core.analysis.query import FrameKey, Order
from perftui.core.arrays import I32, I64, group
from perftui.core.profile import FunctionKind, Profile
from perftui.core.progress import Progress, no_progress


class FrameLabels:
    """Which frames are one node of a tree, and what that node is called."""

    def __init__(self, profile: Profile, key: FrameKey, progress: Progress = no_progress) -> None:
        self._profile = profile
        self._key = key
        frames = profile.frames
        if key is not FrameKey.FUNCTION:
            names.source_places(profile, np.arange(len(frames)), progress)  # now, while progress can be shown
        self.numbers: I32  # by frame
        match key:
            case FrameKey.FUNCTION:
                self.numbers = frames.function
            case FrameKey.ADDRESS:
                self.numbers, _ = group(frames.function, frames.address)
            case FrameKey.SRCLINE:
                self.numbers, _ = group(frames.function, names.number_texts(self.names))

    @cached_property
    def names(self) -> list[str]:
        """By frame."""
        profile = self._profile
        everything = np.arange(len(profile.frames))
        functions = profile.frames.function
        if self._key is FrameKey.FUNCTION:
            return names.function_names(profile, functions)
        rows = (
            [profile.functions.name[function] for function in functions.tolist()],
            profile.functions.kind[functions].tolist(),
            names.source_places(profile, everything),
            names.function_offsets(profile, everything),
        )
        return [
            name
            + (
                f" {names.source_line(place)}"
                if place
                else ""
                if kind == FunctionKind.UNRESOLVED
                else f" +{offset}"
            )
            + (names.INLINED_SUFFIX if kind == FunctionKind.INLINED else "")
            for name, kind, place, offset in zip(*rows, strict=True)
        ]


class Chain(NamedTuple):
    frames: list[int]
    period: int
    samples: int


class CallTrees:
    """Makes trees out of one set of paths."""

    def __init__(self, paths: Paths, labels: FrameLabels) -> None:
        self.paths = paths
        self.labels = labels
        self.walker = Walker(paths.starts, paths.frames, labels.numbers, paths.period, paths.count)

    def whole(self, paths: I32, order: Order) -> I64:
        """Cursors at the end of each path that the order starts from."""
        return self.walker.first(paths, self.labels.numbers, -1, _step(order))

    def through(self, paths: I32, keys: I32, key: int, order: Order) -> I64:
        """Cursors at the first frame, in that order, that has the key. `keys` is by frame."""
        return self.walker.first(paths, keys, key, _step(order))

    def root(self, cursors: I64, order: Order) -> CallNode:
        """A node with no frame, whose children are the frames under the cursors."""
        tops = self.walker.split(cursors, 0, 0)
        period, count = sum(period for _, period, _, _ in tops), sum(count for _, _, count, _ in tops)
        return CallNode(self, _step(order), -1, period, count, cursors)


@dataclass(slots=True, eq=False)
class CallNode:
    trees: CallTrees
    step: int
    frame: int  # one of the frames that it stands for; -1 for a root
    period: int  # with its descendants
    count: int
    cursors: I64

    @property
    def order(self) -> Order:
        return Order.CALLEE if self.step > 0 else Order.CALLER

    @property
    def name(self) -> str:
        return self.trees.labels.names[self.frame]

    @property
    def note(self) -> str:
        """What branch history knows about the node, such as `cycles:5 iter:2`."""
        paths = self.trees.paths
        if paths.note is None:
            return ""
        mine, places = self.places()
        return paths.note(mine, paths.starts[mine] + places)

    @property
    def self_period(self) -> int:
        """Of the paths whose innermost frame it is."""
        mine, places = self.places()
        return int(self.trees.paths.period[mine[places == 0]].sum())

    def places(self) -> tuple[I64, I64]:
        """The node's paths, and how far it is from the innermost frame of each."""
        return self.trees.walker.spread(self.cursors)

    def children(self, least: float = 0) -> list[CallNode]:
        """Those with a period of `least` or more, heaviest first."""
        groups = self.trees.walker.split(self.cursors, self.step if self.frame >= 0 else 0, least)
        children = [CallNode(self.trees, self.step, *found) for found in groups]
        if len(children) > 1:
            children.sort(key=lambda child: (-child.period, child.name))
        return children

    def chains(self, least: float = 0) -> Iterator[Chain]:
        """Each distinct whole chain below this node that has a period of `least` or more."""
        pending: list[tuple[CallNode, list[int]]] = [(child, []) for child in self.children(least)]
        while pending:
            node, above = pending.pop()
            if node.trees.walker.is_one_path(node.cursors):
                yield Chain(above + node._rest(), node.period, node.count)
                continue
            frames = [*above, node.frame]
            children = node.children()
            period = node.period - sum(child.period for child in children)
            count = node.count - sum(child.count for child in children)
            if count and period >= least:
                yield Chain(frames, period, count)
            pending.extend((child, frames) for child in children if child.period >= least)

    def _rest(self) -> list[int]:
        """The frames from here to the end of the node's only path."""
        paths, (path,), (place,) = self.trees.paths, *self.places()
        frames: list[int] = paths.frames[paths.starts[path] : paths.starts[path + 1]][
            place :: self.step
        ].tolist()
        return frames


def _step(order: Order) -> int:
    return 1 if order is Order.CALLEE else -1
