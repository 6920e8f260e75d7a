"""From the weights of each run to shares, deltas and changes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.diff import noise
from perftui.core.arrays import F64, Flags, Integers

# Weights are arrays by (quantity, run, thing). These are the quantities.
PERIOD, SQUARES, SAMPLES = range(3)


def sum_weights(groups: Integers, weights: F64, count: int) -> F64:
    """One run's weights, by (quantity, thing), summed into `count` groups."""
    return np.array([np.bincount(groups, quantity, count) for quantity in weights], np.float64)


class Ground(NamedTuple):
    """What all the figures of one comparison are measured against."""

    sides: Sequence[slice]  # the runs of each side
    totals: F64  # by side: what 100% is
    whole: F64  # by side: the total before any filter that hides rows
    grains: F64  # by run
    tests: int  # how many rows there are before those filters

    def means(self, by_run: F64) -> F64:
        return np.array([by_run[side].sum(axis=0) / (side.stop - side.start) for side in self.sides])


class Figures:
    """Of some rows or some nodes. Each array is by (side, thing), and side 0 is the baseline."""

    def __init__(self, ground: Ground, weights: F64) -> None:
        self._ground = ground
        self.weights = weights
        self.period: F64 = ground.means(weights[PERIOD])

    @cached_property
    def is_present(self) -> Flags:
        return self._ground.means(self.weights[SAMPLES]) > 0

    @cached_property
    def share(self) -> F64:
        """In percent of the side's own total."""
        totals = self._ground.totals
        return 100 * self.period / np.where(totals > 0, totals, np.inf)[:, None]

    @cached_property
    def delta(self) -> F64:
        return self.share - self.share[:1]

    @cached_property
    def change(self) -> F64:
        return self.period - self.period[:1]

    @cached_property
    def is_real(self) -> Flags:
        """Whether `change` is beyond noise."""
        ground, periods = self._ground, self.weights[PERIOD]
        grains = noise.grain(periods, self.weights[SQUARES], ground.grains[:, None])
        before, *others = (noise.Measured(periods[side], grains[side]) for side in ground.sides)
        real = np.zeros(self.period.shape, np.bool)
        for side, after in enumerate(others, 1):
            share = (self.period[0] + self.period[side]) / (ground.whole[0] + ground.whole[side] or np.inf)
            real[side] = noise.is_real(before, after, noise.allowance(share, ground.tests) / len(others))
        return real
