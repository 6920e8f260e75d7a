"""One call tree for all the runs of a comparison. A node's children are found when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from perftui.core._intern import Interner
from perftui.core.analysis._paths import find_marked, flatten, preorder
from perftui.core.analysis._walker import Walker
from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.figures import SAMPLES, Figures, sum_weights
from perftui.core.analysis.names import function_names, functions_where
from perftui.core.analysis.query import Order
from perftui.core.arrays import F64, I32, I64, Flags, Integers, group, spans
from perftui.core.profile import Profile
from perftui.core.progress import Phase, Progress, no_progress

_WHOLE = 2**40  # the walker sums integers, so shares go to it as parts of this


class PairedTrees:
    """The distinct paths of all runs, whose frames are pairs, with each path's row and its weight in each run."""

    def __init__(self, comparison: Comparison, progress: Progress = no_progress) -> None:
        self.comparison = comparison
        interner = Interner()
        leaves, rows, weights = [], [], []
        for done, (run, tally, row_of) in enumerate(
            zip(comparison.runs, comparison.tallies, comparison.row_of, strict=True)
        ):
            progress(Phase.RESORTING, done, len(comparison.tallies))
            stacks, shown = tally.restacked.stacks, tally.trace_weights[SAMPLES] > 0
            is_kept = comparison.pairing.comparable(run.recording)[tally.profile.frames.function]
            nodes = interner.intern_tree(stacks.parent, np.where(is_kept, tally.pairs, -1)[stacks.frame])
            leaves.append(nodes[tally.restacked.leaves[tally.traces[shown]]])
            rows.append(row_of[tally.entry_of[shown]])
            weights.append(tally.trace_weights[:, shown])
        leaf, row = np.concatenate(leaves), np.concatenate(rows)
        paths, first = group(leaf, row)
        parents, pairs = interner.pairs()
        # Trees open much faster when similar paths are neighbours.
        order = np.argsort(preorder(parents)[leaf[first]], kind="stable")
        first = first[order]
        by_run = zip(np.split(paths, np.cumsum([len(mine) for mine in leaves[:-1]])), weights, strict=True)
        by_path = np.stack([sum_weights(*run, len(first))[:, order] for run in by_run], axis=1)
        # By (path, quantity, run): the sum over the paths before it.
        self._before: F64 = np.cumulative_sum(by_path.transpose(2, 0, 1), axis=0, include_initial=True)

        self._starts, self._frames = flatten(parents, pairs.astype(np.int32), leaf[first])
        self._by_row = np.argsort(row[first], kind="stable")
        self._row_starts = spans(np.bincount(row[first], minlength=len(comparison)))
        shares = Figures(comparison.ground, by_path).share.sum(axis=0)
        sizes = np.ceil(shares / 100 * _WHOLE).astype(np.int64)
        self._labels = np.arange(len(comparison.pairing), dtype=np.int32)
        self._walker = Walker(self._starts, self._frames, self._labels, sizes, np.ones_like(sizes))
        self._run, self._frame = _examples(comparison)

    def root(self, order: Order, row: int | None = None) -> PairedNode:
        """Above the whole chains of a row's samples, or of all rows."""
        if row is None:
            return self._root(np.arange(len(self._by_row)), order)
        return self._root(self._by_row[self._row_starts[row] : self._row_starts[row + 1]], order)

    def root_through(self, is_match: Callable[[str], object]) -> PairedNode:
        """Above the chains that pass through a function whose name matches."""
        pairing = self.comparison.pairing
        matches = np.zeros(len(pairing), np.bool)
        for profile, pairs in zip(pairing.profiles, pairing.pairs, strict=True):
            matches[pairs] = functions_where(profile, is_match)
        return self._root(np.unique(self._paths_through(matches)), Order.CALLER)

    def route_to(self, pair: int, order: Order, side: int) -> list[int]:
        """The pairs down to the given one, along its heaviest path in the baseline and on a side."""
        paths = self._paths_through(self._labels == pair)
        weights = self._before[paths + 1] - self._before[paths]
        share = Figures(self.comparison.ground, weights.transpose(1, 2, 0)).share
        sizes = share[0] + share[side]
        if not sizes.any():
            return []
        path = paths[sizes.argmax()]
        frames = self._frames[self._starts[path] : self._starts[path + 1]]
        route: list[int] = frames[:: 1 if order is Order.CALLEE else -1].tolist()
        return route[: route.index(pair) + 1]

    def _paths_through(self, pairs: Flags) -> I32:
        """A path is listed once for each time that it passes through one."""
        return find_marked(self._starts, self._frames, pairs)[0]

    def _root(self, paths: Integers, order: Order) -> PairedNode:
        step = 1 if order is Order.CALLEE else -1
        cursors = self._walker.first(paths.astype(np.int32), self._labels, -1, step)
        figures = Figures(self.comparison.ground, self._weigh(cursors)[:, :, None])
        return PairedNode(self, step, -1, figures, 0, len(paths), cursors)

    def children(self, node: PairedNode, least: float) -> list[PairedNode]:
        groups = self._walker.split(node.cursors, node.step if node.pair >= 0 else 0, least / 100 * _WHOLE)
        if not groups:
            return []
        if len(groups) == 1 and groups[0][2] == node.paths:  # most links of most chains
            return [
                PairedNode(self, node.step, groups[0][0], node.figures, node.place, node.paths, groups[0][-1])
            ]
        figures = Figures(
            self.comparison.ground, np.stack([self._weigh(found[-1]) for found in groups], axis=2)
        )
        is_large = (figures.share >= least).any(axis=0).tolist()
        return [
            PairedNode(self, node.step, pair, figures, place, paths, cursors)
            for place, (pair, _, paths, cursors) in enumerate(groups)
            if is_large[place]
        ]

    def example(self, pair: int) -> tuple[Profile, int]:
        """A profile that has the pair, and one of its frames there."""
        return self.comparison.tallies[self._run[pair]].profile, int(self._frame[pair])

    def _weigh(self, cursors: I64) -> F64:
        first, stop = self._walker.runs(cursors)
        weights: F64 = (self._before[stop] - self._before[first]).sum(axis=0)
        return weights


@dataclass(frozen=True, slots=True, eq=False)
class PairedNode:
    trees: PairedTrees
    step: int
    pair: int  # -1 for a root
    figures: Figures  # with its descendants; shared with its siblings
    place: int  # in `figures`
    paths: int  # how many pass through it
    cursors: I64

    @property
    def name(self) -> str:
        profile, frame = self.trees.example(self.pair)
        return function_names(profile, profile.frames.function[frame : frame + 1])[0]

    def children(self, least: float = 0) -> list[PairedNode]:
        """Those that have a share of `least` percent or more on some side, in no particular order."""
        return self.trees.children(self, least)


def _examples(comparison: Comparison) -> tuple[I32, I32]:
    """By pair: the first run that has it, and a frame."""
    run, frame = np.zeros((2, len(comparison.pairing)), np.int32)
    for number, tally in reversed(list(enumerate(comparison.tallies))):
        run[tally.pairs], frame[tally.pairs] = number, np.arange(len(tally.pairs))
    return run, frame
