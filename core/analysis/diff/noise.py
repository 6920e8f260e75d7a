"""Whether a change is more than chance. docs/diff.md explains the method.

Weights are arrays by (run, thing), where a thing is a row of the table or a node of a tree.
"""

import math
from typing import NamedTuple

import numpy as np

from perftui.core.arrays import F64, Flags

FALSE_ALARMS = 0.05  # the chance that any row at all is marked when nothing changed


class Measured(NamedTuple):
    """The runs of one side."""

    period: F64
    grain: F64  # the period that one sample stands for; see `grain`


def grain(period: F64, squares: F64, least: F64 | float) -> F64:
    """The period of a sample, averaged over events rather than over samples.

    A sum of samples has the variance `squares`, as if it were made of equal samples of this period. A few
    small samples say nothing about the large ones that may have been missed, hence `least`.
    """
    return np.maximum(_quotient(squares, period), least)


def allowance(share: F64, tests: int) -> F64:
    """Divides FALSE_ALARMS among the things tested: half evenly, and half by their shares of the total."""
    return FALSE_ALARMS * (share + 1 / max(tests, 1)) / 2


def is_real(before: Measured, after: Measured, allowed: F64) -> Flags:
    """Whether neither sampling nor, given more than two runs in all, the spread between runs explains it."""
    real = sampling_chance(before, after) < allowed
    if len(before.period) + len(after.period) > 2:
        real &= spread_chance(before.period, after.period) < allowed
    return real


def sampling_chance(before: Measured, after: Measured) -> F64:
    """The two-sided p-value of a likelihood-ratio test that two Poisson counts have the same rate."""
    (first, first_exposure), (second, second_exposure) = _counts(before), _counts(after)
    both = first + second
    expected = both * first_exposure / (first_exposure + second_exposure)
    # Half a sample towards the expected count, without which small counts would look too sure.
    first = first - np.clip(first - expected, -0.5, 0.5)
    half_deviance = _surprise(first, expected) + _surprise(both - first, both - expected)
    return np.array([math.erfc(root) for root in np.sqrt(np.maximum(half_deviance, 0)).tolist()])


def spread_chance(before: F64, after: F64) -> F64:
    """The two-sided p-value of Student's t-test."""
    freedom = len(before) + len(after) - 2
    variance = (before.var(axis=0) * len(before) + after.var(axis=0) * len(after)) / freedom
    error = np.sqrt(variance * (1 / len(before) + 1 / len(after)))
    change = np.abs(after.mean(axis=0) - before.mean(axis=0))
    return _student_tails(np.arctan2(change, error * math.sqrt(freedom)), freedom)


def _student_tails(angle: F64, freedom: int) -> F64:
    """The chance of a |t| above `tan(angle) * sqrt(freedom)`, by the finite series for whole degrees."""
    is_odd = freedom % 2
    term, series = np.sin(angle) * np.cos(angle) ** is_odd, np.zeros(len(angle))
    for power in range(is_odd, freedom - 1, 2):
        series += term
        term = term * np.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 1 - ((angle + series) * 2 / math.pi if is_odd else series)


def _counts(side: Measured) -> tuple[F64, F64]:
    """How many equal samples the side is worth, and how many it would take for each event of a run."""
    exposure = len(side.period) / side.grain.mean(axis=0)
    return side.period.mean(axis=0) * exposure, exposure


def _surprise(count: F64, expected: F64) -> F64:
    ratio = _quotient(count, expected)
    return count * np.log(np.where(ratio > 0, ratio, 1))


def _quotient(top: F64, bottom: F64) -> F64:
    return top / np.where(bottom > 0, bottom, np.inf)
