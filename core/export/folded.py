"""Folded stacks, the input of flamegraph.pl, inferno and speedscope."""

from collections.abc import Iterator, Sequence

import numpy as np

from perftui.core._intern import Interner
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.names import rank_texts
from perftui.core.analysis.sort_keys import KEYS, Domain
from perftui.core.arrays import I32, I64, spans, sum_by

_PATHS_A_BATCH = 8192


def folded_lines(histogram: Histogram) -> Iterator[str]:
    """`outermost;...;innermost SAMPLES`, sorted frame by frame. Keys such as comm become outer frames."""
    paths, names = histogram.paths, histogram.labels.names
    keys = [KEYS[name] for name in histogram.query.sort if KEYS[name].domain is Domain.TRACE]
    labels = [*key.label(histogram.profile, histogram.query, paths.trace) for key in keys]
    # The format has no escapes, and Java's names hold semicolons.
    texts = [text.replace(";", ":") for text in [*names, *map(str.strip, labels)]]
    word_of_frame, word_of_label = np.split(rank_texts(texts), [len(names)])
    outer = word_of_label.reshape(len(keys), len(paths)).T[:, ::-1]

    tree, leaves = Interner(), np.empty(len(paths), np.int32)
    for first in range(0, len(paths), _PATHS_A_BATCH):
        batch = slice(first, first + _PATHS_A_BATCH)
        starts = paths.starts[first : batch.stop + 1]
        words, starts = word_of_frame.take(paths.frames[starts[0] : starts[-1]]), starts - starts[0]
        if keys:
            words = np.insert(words, starts[1:].repeat(len(keys)), outer[batch].ravel())
            starts = starts + len(keys) * np.arange(len(starts))
        leaves[batch] = tree.intern_paths(starts, words)
    shown = histogram.shown_paths
    parents, ranks = tree.pairs()
    counts = sum_by(leaves[shown], paths.count[shown], len(parents))
    return _spell(parents, ranks.view(np.int64), counts, sorted({*texts}))


def _spell(parents: I32, ranks: I64, counts: I64, words: Sequence[str]) -> Iterator[str]:
    """Walks a prefix table depth first, so that a caller's text is joined once for all of its callees."""
    order = np.lexsort((-ranks, parents))
    bounds = spans(np.bincount(parents + 1, minlength=len(parents) + 1))
    # Views, because lists would take five times the memory.
    rank_at, count_at = ranks[order].data, counts[order].data
    children_from, children_to = bounds[order + 1].data, bounds[order + 2].data
    pending = [("", place) for place in range(bounds[1])]
    while pending:
        callers, place = pending.pop()
        stack = callers + words[rank_at[place]]
        if count_at[place]:
            yield f"{stack} {count_at[place]}"
        stack += ";"
        for child in range(children_from[place], children_to[place]):
            pending.append((stack, child))
