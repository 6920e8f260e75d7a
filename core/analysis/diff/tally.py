"""One run's samples, summed by the sort keys in terms that hold for every run."""

from collections.abc import Sequence

import numpy as np

from perftui.core.analysis import names
from perftui.core.analysis.diff.figures import PERIOD, SQUARES, sum_weights
from perftui.core.analysis.diff.pairing import UNRESOLVED, Pairing
from perftui.core.analysis.diff.runs import Run
from perftui.core.analysis.diff.stems import piece
from perftui.core.analysis.paths import own_frames
from perftui.core.analysis.query import Query
from perftui.core.analysis.selection import select
from perftui.core.analysis.sort_keys import KEYS, Domain
from perftui.core.analysis.transforms import restack
from perftui.core.arrays import F64, I32, Integers, group

FUNCTION_KEYS = ("symbol", "symoff")


class Tally:
    """An *entry* is a set of traces that agree on their own frame and on the sort keys.

    Functions that the query hides have entries too, of no weight, so that hiding does not change how many
    rows are tested.
    """

    def __init__(self, pairing: Pairing, run: Run, query: Query) -> None:
        """`query` is translated, and has the run's event and times."""
        self.profile = profile = pairing.profiles[run.recording]
        self.query = query
        self.pairs: I32 = pairing.pairs[run.recording][profile.frames.function]  # by frame
        self._dsos = pairing.dso_names(run.recording)
        self.selection = select(profile, query)
        self.restacked = restack(profile, query)

        weights = self._weights(run.scale)
        self.whole: float = self.selection.totals[0].period * run.scale
        period, squares = weights[[PERIOD, SQUARES]].sum(axis=1, where=self.selection.count > 0)
        self.grain = float(squares / period) if period else 1.0

        self.traces: I32 = np.flatnonzero((self.selection.count > 0) & (self.restacked.leaves >= 0)).astype(
            np.int32
        )
        own = own_frames(profile, self.restacked, self.traces)
        is_shown = names.shown_functions(profile, query)[profile.frames.function[own]]
        self.trace_weights: F64 = weights[:, self.traces] * is_shown
        contexts = [KEYS[key] for key in query.sort if KEYS[key].domain is Domain.TRACE]
        self.entry_of, first = group(own, *(key.identify(profile, query, self.traces) for key in contexts))
        # By entry.
        self.frame: I32 = own[first]
        self.trace: I32 = self.traces[first]
        self.weights: F64 = sum_weights(self.entry_of, self.trace_weights, len(first))

    def texts(self, key: str, entries: Integers) -> Sequence[str]:
        """What the key's column shows."""
        profile, frames = self.profile, self.frame[entries]
        if key == "dso":
            return [self._dsos[b] for b in profile.functions.binary[profile.frames.function[frames]].tolist()]
        if key == "symoff":
            return self._offsets(frames)
        rows = frames if KEYS[key].domain is Domain.FRAME else self.trace[entries]
        return KEYS[key].label(profile, self.query, rows)

    def _offsets(self, frames: I32) -> list[str]:
        profile = self.profile
        linkage = profile.functions.linkage_name
        rows = (
            KEYS["symbol"].label(profile, self.query, frames),
            profile.frames.function[frames].tolist(),
            names.function_offsets(profile, frames),
        )
        return [
            name if name.endswith(UNRESOLVED) else f"{name}{piece(linkage[function])}+{offset:#x}"
            for name, function, offset in zip(*rows, strict=True)
        ]

    def _weights(self, scale: float) -> F64:
        """By (quantity, trace)."""
        selection, samples = self.selection, self.profile.samples
        chosen = slice(None) if selection.in_time is None else selection.in_time
        squares = np.square(samples.period[chosen], dtype=np.float64)
        by_trace = np.bincount(samples.trace[chosen], squares, len(selection.period))
        return np.array([selection.period * scale, by_trace * scale**2, selection.count], np.float64)
