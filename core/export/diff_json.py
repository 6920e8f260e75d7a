"""`perftui diff --json`. docs/diff.md lists the fields."""

import json
from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.figures import SAMPLES
from perftui.core.analysis.diff.ranking import Compute, Ranking, ranked_rows, regressions, results
from perftui.core.analysis.diff.tally import FUNCTION_KEYS

VERSION = 1


def diff_json(comparisons: Sequence[Comparison], ranking: Ranking, fail_above: float | None) -> str:
    events = [
        {
            "event": comparison.events[0].name,
            "unit": "nanoseconds" if comparison.events[0].counts_nanoseconds else "events",
            "sides": list(_sides(comparison)),
            "rows": list(_rows(comparison, ranking, fail_above)),
        }
        for comparison in comparisons
    ]
    return json.dumps({"version": VERSION, "compute": ranking.compute, "events": events}, allow_nan=False)


def _sides(comparison: Comparison) -> Iterator[dict[str, Any]]:
    totals, events = comparison.ground.totals.tolist(), comparison.events
    for total, runs in zip(totals, comparison.ground.sides, strict=True):
        yield {
            "total": round(total),
            "change": round(total - totals[0]),
            "runs": [
                {
                    "file": tally.profile.recording.path,
                    "event": event.name,
                    "total": round(tally.whole),
                    "samples": tally.selection.totals[0].samples,
                }
                for tally, event in zip(comparison.tallies[runs], events[runs], strict=True)
            ],
        }


def _rows(comparison: Comparison, ranking: Ranking, fail_above: float | None) -> Iterator[dict[str, Any]]:
    figures, rows = comparison.figures, ranked_rows(comparison, ranking)
    failed = set(() if fail_above is None else regressions(comparison, rows, fail_above))
    samples = [figures.weights[SAMPLES, runs].sum(axis=0) for runs in comparison.ground.sides]
    found = results(figures, ranking)

    def weight(side: int, row: int) -> dict[str, Any]:
        return {
            "period": round(figures.period[side, row]),
            "samples": round(samples[side][row]),
            "percent": float(figures.share[side, row]),
        }

    def compared(side: int, row: int) -> dict[str, Any]:
        fields = weight(side, row) | {
            "delta": float(figures.delta[side, row]),
            "change": round(figures.change[side, row]),
            "noise": not figures.is_real[side, row],
        }
        if ranking.compute in (Compute.RATIO, Compute.WDIFF):
            fields[ranking.compute] = None if isnan(found[side, row]) else float(found[side, row])
        if fail_above is not None:
            fields["fails"] = (side, row) in failed
        return fields

    for row in rows.tolist():
        yield {key: _bare(key, comparison.texts(key)[row]) for key in comparison.query.sort} | {
            "baseline": weight(0, row),
            "compared": [compared(side, row) for side in range(1, len(comparison.sides))],
        }


def _bare(key: str, text: str) -> str:
    """Without padding, or the `[.]` before a function."""
    return text.partition(" ")[2] if key in FUNCTION_KEYS else text.strip()
