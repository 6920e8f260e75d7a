"""Folded stacks, the input of flamegraph.pl, inferno and speedscope."""

from collections import Counter

import numpy as np

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.sort_keys import KEYS, Domain


def folded_lines(histogram: Histogram) -> list[str]:
    """`outermost;...;innermost SAMPLES`, sorted. Sort keys such as comm and tid become outer frames."""
    paths, shown = histogram.paths, histogram.shown_paths
    names = np.array([_frame(name) for name in histogram.labels.names], object)
    keys = [KEYS[name] for name in histogram.query.sort if KEYS[name].domain is Domain.TRACE]
    labels = [key.label(histogram.profile, histogram.query, paths.trace[shown]) for key in keys]
    rows = paths.starts[shown].tolist(), paths.starts[shown + 1].tolist(), paths.count[shown].tolist()
    counts: Counter[str] = Counter()
    for start, end, count, *outer in zip(*rows, *labels, strict=True):
        frames = names[paths.frames[start:end][::-1]].tolist()
        counts[";".join([*(_frame(label.strip()) for label in outer), *frames] if outer else frames)] += count
    return [f"{stack} {counts[stack]}" for stack in sorted(counts)]


def _frame(name: str) -> str:
    """The format has no escapes, and Java's names hold semicolons."""
    return name.replace(";", ":")
