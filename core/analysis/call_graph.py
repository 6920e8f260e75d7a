"""The samples of a histogram by function alone: totals, direct callers and callees, whole-program trees."""

from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np

from perftui.core.analysis._incidence import Incidence
from perftui.core.analysis._paths import find_marked
from perftui.core.analysis.call_tree import CallNode, CallTrees, FrameLabels
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import FrameKey, Order
from perftui.core.arrays import I32, I64, Flags, group, sum_by


class Neighbour(NamedTuple):
    frame: int  # in its function
    period: int


class FunctionTotals(NamedTuple):
    """One row for each function that has weight."""

    frame: I32
    period: I64  # with its callees
    self_period: I64


class CallGraph:
    """A sample counts once for a function, and once for a call, however often its stack repeats them."""

    def __init__(self, histogram: Histogram) -> None:
        self.histogram = histogram
        self.profile = histogram.profile
        self.total = histogram.totals[histogram.query.order_by_event].period
        self.trees = CallTrees(histogram.paths, FrameLabels(self.profile, FrameKey.FUNCTION))
        self._paths = histogram.paths
        self._function = self.profile.frames.function
        self._is_shown = np.zeros(len(self._paths), np.bool)
        self._is_shown[histogram.shown_paths] = True
        self._period = self._paths.period * self._is_shown

    def tree(self, order: Order) -> CallNode:
        """Every sample, from the outermost callers down or from the sampled functions up."""
        return self.trees.root(self.trees.whole(self.histogram.shown_paths, order), order)

    @cached_property
    def functions(self) -> FunctionTotals:
        incidence = self._incidence
        period = incidence.sums(self._period)
        self_period = sum_by(incidence.own_row, self._period, len(period))
        kept = period > 0
        return FunctionTotals(incidence.row_frame[kept], period[kept], self_period[kept])

    def callers_tree(self, function: int) -> CallNode:
        """The function's node, whose children are its callers, up from its innermost call."""
        cursors = self.trees.through(self._paths_through(function), self._function, function, Order.CALLEE)
        return self.trees.root(cursors, Order.CALLEE).children()[0]

    def self_period(self, node: CallNode, function: int) -> int:
        """How much of a node's weight is the function's Self."""
        paths, _ = node.places()
        return int(self._period[paths].sum(where=self._function[self._paths.own[paths]] == function))

    def neighbours(self, function: int, side: Order) -> list[Neighbour]:
        """The function's direct callers or callees other than itself, heaviest first."""
        paths = self._paths
        owners, places = find_marked(paths.starts, paths.frames, self._function == function)
        places += 1 if side is Order.CALLER else -1
        inside = (
            (places >= paths.starts[owners]) & (places < paths.starts[owners + 1]) & self._is_shown[owners]
        )
        owners, frames = owners[inside], paths.frames[places[inside]]
        _, once = group(owners, self._function[frames])
        once = once[self._function[frames[once]] != function]
        groups, first = group(self._function[frames[once]])
        periods = sum_by(groups, self._period[owners[once]], len(first))
        found = map(Neighbour, frames[once][first].tolist(), periods.tolist(), strict=True)
        return sorted(
            found, key=lambda neighbour: (-neighbour.period, self.trees.labels.names[neighbour.frame])
        )

    def period_through(self, functions: Flags) -> int:
        """The weight of the samples that have any of the functions on their stack."""
        passes = np.zeros(len(self._paths), np.bool)
        passes[find_marked(self._paths.starts, self._paths.frames, functions[self._function])[0]] = True
        return int(self._period.sum(where=passes))

    def trail_to(self, function: int, root: CallNode, least: float = 0) -> list[int]:
        """Which child to take at each level of a `tree` to reach the function's heaviest node.

        It stops before a node below the top that weighs less than `least`.
        """
        node, places = root, list[int]()
        for guide in self._way_to(function, root.order):
            siblings = node.children(guide.period)
            place = [self._function[sibling.frame] for sibling in siblings].index(self._function[guide.frame])
            node = siblings[place]
            if places and node.period < least:
                break
            places.append(place)
        return places

    def _way_to(self, function: int, order: Order) -> tuple[CallNode, ...]:
        """Searches heaviest first, in the tree of only the samples that pass through the function."""
        root = self.trees.root(self.trees.whole(self._paths_through(function), order), order)
        ways: list[tuple[int, int, tuple[CallNode, ...]]] = [(0, 0, ())]
        arrivals = count(-1, -1)  # among equals the newest goes first, so the search goes deep and ends soon
        while ways:
            *_, way = heappop(ways)
            node = way[-1] if way else root
            if way and self._function[node.frame] == function:
                return way
            # Asking for heavy children first saves sorting thousands of light ones.
            for child in node.children(root.period / 256) or node.children()[:1]:
                heappush(ways, (-child.period, next(arrivals), (*way, child)))
        return ()

    def _paths_through(self, function: int) -> I32:
        incidence = self._incidence
        rows = np.flatnonzero(self._function[incidence.row_frame] == function)
        if not len(rows):
            return np.zeros(0, np.int32)
        members = incidence.paths(int(rows[0]))
        return members[self._is_shown[members]]

    @cached_property
    def _incidence(self) -> Incidence:
        paths = self._paths
        return Incidence(
            paths.starts, paths.frames, paths.own, np.zeros(len(paths), np.int32), self._function, True
        )
