"""The table of a report: one entry for each distinct set of sort keys, with its Self and Children."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from perftui.core.analysis._incidence import Incidence
from perftui.core.analysis.call_tree import CallNode, CallTrees, FrameLabels
from perftui.core.analysis.names import rank_texts, shown_functions, source_places
from perftui.core.analysis.paths import Paths, branch_paths, own_frames, stack_paths
from perftui.core.analysis.query import Basis, FrameKey, Query, TreeOptions, TreeStyle, Weight
from perftui.core.analysis.selection import Selection, Total, select
from perftui.core.analysis.sort_keys import KEYS, Domain, parent_functions
from perftui.core.analysis.transforms import restack
from perftui.core.arrays import I32, I64, Flags, Integers, group, sum_by
from perftui.core.errors import PerftuiError
from perftui.core.profile import Profile
from perftui.core.progress import Phase, Progress, no_progress
lazy from perftui.core.analysis.history import history_paths


class Histogram:
    """Entries are numbered in no particular order; `order` lists those to show.

    Weights are arrays by (position of the event in the query, entry).
    """

    def __init__(
        self,
        profile: Profile,
        query: Query,
        progress: Progress = no_progress,
        known: Sequence[Histogram] = (),
    ) -> None:
        """The paths of a `known` histogram are used again if the query has the same."""
        self.profile = profile
        self.query = query
        progress(Phase.RESORTING, 0, len(profile.traces))
        self.selection: Selection = select(profile, query)
        self._progress = progress
        self._texts: dict[str, list[str]] = {}
        self._shown_frames: Flags = shown_functions(profile, query)[profile.frames.function]
        self._trace_contexts = self._identify(Domain.TRACE, np.arange(len(profile.traces), dtype=np.int32))
        self.labels = FrameLabels(profile, _tree_key(query), progress)

        paths, self._frame_keys, self._event_totals = self._gather(known)
        self.paths: Paths = paths
        contexts = self._trace_contexts[paths.trace]
        if paths.branch is not None:
            contexts, _ = group(contexts, self._identify(Domain.BRANCH, paths.branch))
        self._incidence = Incidence(
            paths.starts, paths.frames, paths.own, contexts, self._frame_keys, query.children
        )
        progress(Phase.RESORTING, 0, len(self._incidence.row_frame))
        # What stands for each entry.
        self.frame: I32 = self._incidence.row_frame
        self.trace: I32 = paths.trace[self._incidence.row_path]
        self.branch: I32 | None = None if paths.branch is None else paths.branch[self._incidence.row_path]

        self._of_event: list[Flags] = [profile.traces.event[paths.trace] == event for event in query.events]
        self.period: I64 = self._self_sums(paths.period)
        self.count: I64 = self._self_sums(paths.count)
        self.children_period: I64 = np.array(
            [self._incidence.sums(paths.period * mine) for mine in self._of_event]
        )
        self.order: I32 = self._order()
        progress(Phase.RESORTING, len(self), len(self))

    def __len__(self) -> int:
        return len(self.frame)

    def rearranged(self, query: Query) -> Histogram | None:
        """The histogram of another query, at little cost, if that query has the same sums."""
        if _summing_part(query) != _summing_part(self.query):
            return None
        if query == self.query:
            return self
        other = copy(self)
        other.query = query
        other.order = other._order()
        return other

    @property
    def totals(self) -> Sequence[Total]:
        """For each event, what 100% is."""
        if not self.query.relative:
            return self._event_totals
        shown = [mine & self._incidence.has_row for mine in self._of_event]
        return [
            Total(int(self.paths.period[mine].sum()), int(self.paths.count[mine].sum())) for mine in shown
        ]

    @cached_property
    def trees(self) -> CallTrees:
        return CallTrees(self.paths, self.labels)

    @property
    def shown_paths(self) -> I32:
        """The paths of the event that orders the table which count towards an entry."""
        mine = self._of_event[self.query.order_by_event]
        return np.flatnonzero(mine & self._incidence.has_row).astype(np.int32)

    @property
    def has_trees(self) -> bool:
        basis = self.query.basis
        return basis is Basis.HISTORY or (basis is Basis.SAMPLES and self.profile.has_stacks)

    def rows_for(self, key: str, entries: Integers) -> I32:
        """The traces, frames or branches that the key looks at for these entries."""
        table = {Domain.TRACE: self.trace, Domain.FRAME: self.frame, Domain.BRANCH: self.branch}[
            KEYS[key].domain
        ]
        assert table is not None
        return table[entries]

    def texts(self, key: str) -> list[str]:
        """What the key's column shows, by entry."""
        if key not in self._texts:
            self._texts[key] = KEYS[key].label(
                self.profile, self.query, self.rows_for(key, np.arange(len(self)))
            )
        return self._texts[key]

    def tree(self, entry: int) -> CallNode:
        """The entry's own samples with their whole chains, and from the entry onward those that pass through it."""
        incidence, order = self._incidence, self.query.tree.order
        members = incidence.paths(entry)
        members = members[self._of_event[self.query.order_by_event][members]]
        is_own = incidence.own_row[members] == entry
        passing = self.trees.through(
            members[~is_own], self._frame_keys, self._frame_keys[self.frame[entry]], order
        )
        return self.trees.root(np.concatenate([self.trees.whole(members[is_own], order), passing]), order)

    def _gather(self, known: Sequence[Histogram]) -> tuple[Paths, I32, Sequence[Total]]:
        """The paths, the key of each frame, and the totals of the events."""
        profile, query, selection = self.profile, self.query, self.selection
        by_address = _tree_key(query) is not FrameKey.FUNCTION or any(
            KEYS[k].needs_address for k in query.sort
        )
        restacked = restack(profile, query, keeps_addresses=by_address or query.basis is not Basis.SAMPLES)
        chosen = (selection.count > 0) & (restacked.leaves >= 0)
        if query.needs_parent:
            chosen &= parent_functions(profile, query, np.arange(len(chosen), dtype=np.int32)) >= 0
        if query.basis is Basis.SAMPLES:
            traces = np.flatnonzero(chosen).astype(np.int32)
            keys = self._keys_of(
                restacked.stacks.frame if query.children else own_frames(profile, restacked, traces)
            )
            for other in () if by_address else known:
                if other.profile is profile and _gathering_part(other.query) == _gathering_part(query):
                    return other.paths, keys, selection.totals
            alike = None
            if by_address:
                classes, first = group(keys, self.labels.numbers)
                alike = first[classes]
            weights = selection.period, selection.count
            paths = stack_paths(profile, restacked, traces, weights, self._trace_contexts, alike)
            return paths, keys, selection.totals
        stacks = profile.require_branches()
        in_time = True if selection.in_time is None else selection.in_time
        samples = chosen[profile.samples.trace] & in_time
        if query.basis is Basis.HISTORY:
            paths = history_paths(profile, stacks, restacked, samples, self._progress)
            return paths, self._keys_of(paths.frames if query.children else paths.own), selection.totals
        paths = branch_paths(profile, stacks, samples, self._trace_contexts)
        lengths = np.diff(stacks.starts) * (selection.in_total[profile.samples.trace] & in_time)
        counts = sum_by(profile.traces.event[profile.samples.trace], lengths, len(profile.events))
        return (
            paths,
            self._keys_of(paths.own),
            [Total(int(counts[event]), int(counts[event])) for event in query.events],
        )

    def _keys_of(self, frames: I32) -> I32:
        """By frame: a number for its sort keys, or -1 if it is filtered out or is not among `frames`."""
        wanted = np.zeros(len(self.profile.frames), np.bool)
        wanted[frames] = True
        distinct = np.flatnonzero(wanted & self._shown_frames).astype(np.int32)
        if any(KEYS[name].needs_lines for name in self.query.sort):
            source_places(self.profile, distinct, self._progress)  # here, where its progress can be shown
        keys = np.full(len(wanted), -1, np.int32)
        keys[distinct] = self._identify(Domain.FRAME, distinct)
        return keys

    def _identify(self, domain: Domain, rows: I32) -> I32:
        keys = [KEYS[name] for name in self.query.sort if KEYS[name].domain is domain]
        if domain is not Domain.BRANCH and self.query.basis is not Basis.BRANCHES:
            for name in self.query.sort:
                if KEYS[name].domain is Domain.BRANCH:
                    raise PerftuiError(f"the sort key {name} needs branch mode (-b)")
        if not keys:
            return np.zeros(len(rows), np.int32)
        return group(*(key.identify(self.profile, self.query, rows) for key in keys))[0]

    def _self_sums(self, weights: I64) -> I64:
        rows = self._incidence.own_row
        counted = [mine & (rows >= 0) for mine in self._of_event]
        return np.array([sum_by(rows[mine], weights[mine], len(self)) for mine in counted])

    def _order(self) -> I32:
        """Heaviest first; among equals callers before callees, then by keys, with names before addresses."""
        query, lead = self.query, self.query.order_by_event
        by_children = query.children and query.order_by is Weight.CHILDREN
        first, second = (
            (self.children_period, self.period) if by_children else (self.period, self.children_period)
        )
        heights = [self._incidence.row_height] if by_children else []
        counts = [self.count[lead]] if query.order_by is Weight.SAMPLES else []
        weights = [*counts, first[lead], *first, *heights, second[lead], *second]
        order = np.lexsort(
            [*(self.ranks(key) for key in reversed(query.sort)), *(-w for w in reversed(weights))]
        )
        least = self.totals[lead].period * query.percent_limit / 100
        return np.extract(first[lead][order] >= least, order).astype(np.int32)

    def ranks(self, name: str) -> Integers:
        """By entry: its place in the order of one key alone."""
        key = KEYS[name]
        if rank := key.identify if key.is_numeric else key.rank:
            return rank(self.profile, self.query, self.rows_for(name, np.arange(len(self))))
        return rank_texts(self.texts(name))


def _tree_key(query: Query) -> FrameKey:
    return FrameKey.FUNCTION if query.tree.style is TreeStyle.NONE else query.tree.key


def _summing_part(query: Query) -> Query:
    """The query without what only orders, hides or scales the sums."""
    tree = TreeOptions(key=_tree_key(query))
    return replace(query, relative=False, order_by=Weight.SELF, order_by_event=0, percent_limit=0, tree=tree)


def _gathering_part(query: Query) -> Query:
    """Also without what decides which frames make rows."""
    everything = Query()
    names = "children", "dsos", "symbols", "pattern", "kernel_only", "hide_unresolved"
    return replace(_summing_part(query), **{name: getattr(everything, name) for name in names})
