"""Seeded simulations, through the whole comparison."""

import math
from dataclasses import replace

import numpy as np
import pytest

from perftui.core.analysis.diff import noise
from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.pairing import Pairing
from perftui.core.analysis.diff.ranking import regressions
from perftui.core.analysis.diff.runs import Run, Side, range_sides
from perftui.core.analysis.query import Query
from perftui.core.profile import Samples
from tests.profiles import make_profile

FUNCTIONS = 120
PROGRAM = make_profile("\n".join(f"1 f{n}" for n in range(FUNCTIONS)))
COSTS = 1e6 / np.arange(1, FUNCTIONS + 1)  # events in each function
CULPRIT = 2  # 6% of the total
QUERY = Query(sort=("symbol",))


def record(random, period=1000, spread=0.0, jitter=0.0, growth=1.0):
    """`spread` varies periods, as frequency mode does. `jitter` varies the costs from run to run."""
    costs = COSTS * random.lognormal(0, jitter) * random.lognormal(0, jitter, FUNCTIONS)
    costs[CULPRIT] *= growth
    trace = np.repeat(np.arange(FUNCTIONS, dtype=np.int32), random.poisson(costs / period))
    periods = np.ceil(period * random.lognormal(-(spread**2) / 2, spread, len(trace))).astype(np.int64)
    return replace(PROGRAM, samples=Samples(random.integers(1, 10**9, len(trace)), periods, trace))


def alarms(profiles, sides):
    comparison = Comparison(Pairing(profiles), sides, QUERY)
    return [comparison.texts("symbol")[row] for _, row in regressions(comparison, comparison.shown, 0)]


def trial(random, runs, before, after):
    profiles = [record(random, **options) for options in [before] * runs + [after] * runs]
    return alarms(profiles, [Side("", [Run(first + n, 0) for n in range(runs)]) for first in (0, runs)])


@pytest.mark.parametrize(
    ("runs", "before", "after"),
    [
        (1, {}, {}),
        (1, {"spread": 1.2}, {"spread": 1.2}),
        (1, {"period": 500}, {"period": 20_000}),
        (2, {"jitter": 0.1}, {"jitter": 0.1}),
        (3, {"jitter": 0.1, "spread": 0.5}, {"jitter": 0.1, "spread": 0.5}),
    ],
)
def test_at_most_one_pair_in_twenty_raises_a_false_alarm(runs, before, after):
    random = np.random.default_rng(5)
    assert sum(bool(trial(random, runs, before, after)) for _ in range(100)) <= 5


@pytest.mark.parametrize(
    ("runs", "options", "growth"),
    [(1, {}, 1.5), (1, {"spread": 0.8}, 1.8), (3, {"jitter": 0.03}, 2), (5, {}, 1.3)],
)
def test_a_real_regression_is_caught(runs, options, growth):
    random = np.random.default_rng(7)
    found = [trial(random, runs, options, options | {"growth": growth}) for _ in range(20)]
    assert sum(f"[.] f{CULPRIT}" in names for names in found) >= 18


def test_a_short_range_is_compared_with_the_rest_at_equal_length():
    random = np.random.default_rng(11)
    inside, outside = ((0, 10**8),), ((10**8 + 1, 2**62),)
    profiles = [record(random) for _ in range(100)]
    assert sum(bool(alarms([each], range_sides(each, 0, inside, outside))) for each in profiles) <= 5
    burst = record(random)
    burst.samples.time[burst.samples.trace == CULPRIT] //= 10
    assert alarms([burst], range_sides(burst, 0, inside, outside)) == [f"[.] f{CULPRIT}"]


@pytest.mark.parametrize(
    ("runs", "t", "chance"),
    [((1, 2), 12.706, 0.05), ((2, 2), 9.925, 0.01), ((3, 4), 6.869, 0.001), ((5, 5), 2.306, 0.05)],
)
def test_students_distribution(runs, t, chance):
    before, after = np.zeros(runs[0]), np.arange(runs[1]) - (runs[1] - 1) / 2
    error = math.sqrt((after**2).sum() / (sum(runs) - 2) * (1 / runs[0] + 1 / runs[1]))
    assert noise.spread_chance(before[:, None], after[:, None] + t * error)[0] == pytest.approx(
        chance, rel=1e-3
    )
