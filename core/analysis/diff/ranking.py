"""What is computed for each row of a diff, and the order of the rows."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.figures import Figures
from perftui.core.arrays import F64, I32


class Compute(StrEnum):
    DELTA_ABS = "delta-abs"
    ABSOLUTE = "absolute"  # shows the delta, and orders by the size of the change
    DELTA = "delta"
    RATIO = "ratio"
    WDIFF = "wdiff"
    CYCLES = "cycles"

    @property
    def compares_shares(self) -> bool:
        return self in (Compute.DELTA, Compute.DELTA_ABS)


@dataclass(frozen=True, slots=True)
class Ranking:
    compute: Compute = Compute.DELTA_ABS
    weights: tuple[int, int] = (1, 1)  # of wdiff: the baseline's, then the other side's
    order: int = 1  # the side whose result orders the rows; 0 for the baseline's share
    baseline_only: bool = False


def results(figures: Figures, ranking: Ranking) -> F64:
    """By (side, row). NaN where there is none: a ratio or a weighted difference needs both sides."""
    period, present = figures.period, figures.is_present
    found: F64
    if ranking.compute is Compute.RATIO:
        found = np.where(present & present[0], period / np.where(period[0] > 0, period[0], np.nan), np.nan)
    elif ranking.compute is Compute.WDIFF:
        before, after = ranking.weights
        found = np.where(present & present[0], period * after - period[0] * before, np.nan)
    else:
        found = np.where(present | present[0], figures.delta, np.nan)
    return found


def measure(figures: Figures, ranking: Ranking) -> F64:
    """The signed figure, by (side, thing), that bars, trees and colours follow."""
    return figures.delta if ranking.compute.compares_shares else figures.change


def ranked_rows(comparison: Comparison, ranking: Ranking) -> I32:
    """The rows to show. Ties go by the other sides' results, then by share, then by name."""
    figures, rows = comparison.figures, comparison.shown
    present = figures.is_present
    if ranking.baseline_only:
        rows = rows[present[0, rows] & present[1:, rows].any(axis=0)]
    rows = rows[figures.share[:, rows].max(axis=0) >= comparison.query.percent_limit]
    scores = _scores(figures, ranking)
    scores[0] = np.where(present[0], figures.share[0], -np.inf)
    # Of the rows with no result, the new ones come before those that the side lacks.
    has_none = np.isneginf(scores[ranking.order]) & (ranking.order > 0)
    keys = [scores[ranking.order], present[ranking.order] & has_none, *scores[1:], *figures.share]
    texts = [comparison.texts(key) for key in comparison.query.sort]
    by_name = np.array(sorted(rows.tolist(), key=list(zip(*texts, strict=True)).__getitem__), np.int32)
    ranked: I32 = by_name[np.lexsort([-key[by_name].astype(np.float64) for key in reversed(keys)])]
    return ranked


def regressions(comparison: Comparison, rows: I32, percent: float) -> list[tuple[int, int]]:
    """Each (side, row) that grew beyond noise by more than a percentage of the baseline's total, worst first."""
    figures = comparison.figures
    change = figures.change[:, rows]
    sides, places = np.nonzero(
        figures.is_real[:, rows] & (change > comparison.ground.totals[0] * percent / 100)
    )
    worst = np.argsort(-change[sides, places], kind="stable")
    return list(zip(sides[worst].tolist(), rows[places[worst]].tolist(), strict=True))


def _scores(figures: Figures, ranking: Ranking) -> F64:
    found = results(figures, ranking)
    if ranking.compute is Compute.ABSOLUTE:
        scores = np.abs(figures.change)
    elif ranking.compute in (Compute.RATIO, Compute.WDIFF):
        scores = found
    else:
        # Rounded, so that deltas that are equal but for floating point go to the next rule.
        scores = (found if ranking.compute is Compute.DELTA else np.abs(found)).round(9)
    return np.where(np.isnan(found), -np.inf, scores)
