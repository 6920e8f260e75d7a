"""The table of a diff: a row for each set of sort keys that any run has, with its figures on every side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from perftui.core.analysis.diff.figures import PERIOD, SAMPLES, Figures, Ground, sum_weights
from perftui.core.analysis.diff.pairing import Pairing
from perftui.core.analysis.diff.runs import Side
from perftui.core.analysis.diff.tally import FUNCTION_KEYS, Tally
from perftui.core.analysis.names import number_texts
from perftui.core.analysis.query import Query
from perftui.core.analysis.sort_keys import KEYS, Domain
from perftui.core.arrays import I32, Integers, group
from perftui.core.errors import PerftuiError
from perftui.core.profile import Event
from perftui.core.progress import Phase, Progress, no_progress

DEFAULT_SORT = ("dso", "symbol")


class Comparison:
    """Self only, as in perf. Of the query, the events and the times are unused: each run has its own."""

    def __init__(
        self, pairing: Pairing, sides: Sequence[Side], query: Query, progress: Progress = no_progress
    ) -> None:
        for key in query.sort:
            if KEYS[key].domain is Domain.BRANCH:
                raise PerftuiError(f"diff compares samples, so it cannot sort by {key}")
        self.pairing = pairing
        self.sides = sides
        self.query = query
        self.runs = [*side.runs for side in sides]
        self.tallies: list[Tally] = []
        translated = pairing.translate(query)
        for run in self.runs:
            progress(Phase.RESORTING, len(self.tallies), len(self.runs))
            self.tallies.append(
                Tally(pairing, run, replace(translated, events=(run.event,), times=run.times))
            )

        starts = [0, *accumulate(len(tally.frame) for tally in self.tallies)]
        rows, first = group(*(self._identify(key) for key in query.sort))
        self.row_of: list[I32] = np.split(rows, starts[1:-1])  # by run, then by entry of its tally
        # By row: the run and the entry that stand for it.
        self.run: Integers = np.searchsorted(starts, first, "right") - 1
        self.entry: Integers = first - np.array(starts)[self.run]

        by_run = zip(self.row_of, self.tallies, strict=True)
        weights = np.stack([sum_weights(mine, tally.weights, len(first)) for mine, tally in by_run], axis=1)
        self.ground = self._ground(weights[PERIOD].sum(axis=1).tolist(), len(first))
        self.figures = Figures(self.ground, weights)
        self.shown: I32 = np.flatnonzero(weights[SAMPLES].any(axis=0)).astype(np.int32)
        self._texts: dict[str, list[str]] = {}
        progress(Phase.RESORTING, len(self.runs), len(self.runs))

    def __len__(self) -> int:
        return len(self.run)

    @property
    def events(self) -> list[Event]:
        """By run."""
        return [self.pairing.profiles[run.recording].events[run.event] for run in self.runs]

    @property
    def has_stacks(self) -> bool:
        return all(profile.has_stacks for profile in self.pairing.profiles)

    @property
    def is_by_function(self) -> bool:
        return any(key in FUNCTION_KEYS for key in self.query.sort)

    def texts(self, key: str) -> list[str]:
        """What the key's column shows, by row."""
        if key not in self._texts:
            # Rows are numbered as they first appear, so those that one run stands for are together.
            self._texts[key] = [
                *tally.texts(key, self.entry[self.run == run]) for run, tally in enumerate(self.tallies)
            ]
        return self._texts[key]

    def pairs(self) -> I32:
        """By row: the function that stands for it, in the pairing's numbers."""
        by_run = enumerate(self.tallies)
        return np.concatenate(
            [tally.pairs[tally.frame[self.entry[self.run == run]]] for run, tally in by_run]
        )

    def _identify(self, key: str) -> Integers:
        """A number for each entry of each run, end to end."""
        pairs = np.concatenate([tally.pairs[tally.frame] for tally in self.tallies])
        if key == "symbol":
            return pairs
        numbers = number_texts([*tally.texts(key, np.arange(len(tally.frame))) for tally in self.tallies])
        return group(pairs, numbers)[0] if key in FUNCTION_KEYS else numbers

    def _ground(self, shown: Sequence[float], tests: int) -> Ground:
        sides = [slice(*ends) for ends in pairwise([0, *accumulate(len(side.runs) for side in self.sides)])]
        whole = np.array([np.mean([tally.whole for tally in self.tallies[side]]) for side in sides])
        totals = np.array([np.mean(shown[side]) for side in sides]) if self.query.relative else whole
        return Ground(sides, totals, whole, np.array([tally.grain for tally in self.tallies]), tests)
