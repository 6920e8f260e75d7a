"""A report as data for JSON. docs/exports.md lists the fields."""

from collections.abc import Iterator, Sequence
from typing import Any

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import TreeStyle
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.profile import Mode, Profile

_MODE_PREFIX = len("[.] ")


def report_data(profile: Profile, histograms: Sequence[Histogram], *, with_calls: bool) -> dict[str, Any]:
    recording = profile.recording
    return {
        "file": recording.path,
        "lost_samples": recording.lost_samples,
        "notices": list(recording.notices),
        "tables": [_table(histogram, with_calls) for histogram in histograms],
    }


def _table(histogram: Histogram, with_calls: bool) -> dict[str, Any]:
    query, order = histogram.query, histogram.order
    lead = query.order_by_event
    total = histogram.totals[lead]
    scale = 100 / total.period if total.period else 0
    columns: dict[str, Sequence[Any]] = {**_key_columns(histogram, name) for name in query.sort}
    columns["samples"] = histogram.count[lead, order].tolist()
    weights = {"self": histogram.period, "children": histogram.children_period}
    for name in weights if query.children else ["self"]:
        columns[f"{name}_period"] = weights[name][lead, order].tolist()
        columns[f"{name}_percent"] = (weights[name][lead, order] * scale).tolist()
    if with_calls and histogram.has_trees and query.tree.style is not TreeStyle.NONE:
        columns["calls"] = [list(_calls(histogram, entry, total.period)) for entry in order.tolist()]
    return {
        "event": histogram.profile.events[query.events[lead]].name,
        "samples": total.samples,
        "period": total.period,
        "sort": list(query.sort),
        "rows": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    }


def _key_columns(histogram: Histogram, name: str) -> dict[str, Sequence[Any]]:
    key, profile = KEYS[name], histogram.profile
    rows = histogram.rows_for(name, histogram.order)
    if key.is_numeric:
        return {name: key.identify(profile, histogram.query, rows).tolist()}
    texts = key.label(profile, histogram.query, rows)
    if key.frames is None or not name.startswith("sym"):
        return {name: texts}
    modes = profile.functions.mode[profile.frames.function[key.frames(profile, rows)]].tolist()
    return {
        name: [text[_MODE_PREFIX:] for text in texts],
        f"{name}_mode": [Mode(mode).name.lower() for mode in modes],
    }


def _calls(histogram: Histogram, entry: int, total: int) -> Iterator[dict[str, Any]]:
    """A flat list, top to bottom: nested objects would be too deep for most JSON readers."""
    options = histogram.query.tree
    if histogram.children_period[histogram.query.order_by_event, entry] < options.least(total, 0):
        return
    pending = [(histogram.tree(entry), -1, total)]
    while pending:
        node, depth, base = pending.pop()
        if depth >= 0:
            percent = 100 * node.period / base if base else 0
            yield {
                "depth": depth,
                "name": node.name,
                "samples": node.count,
                "period": node.period,
                "percent": percent,
            }
        children = node.children(options.least(total, node.period))[: options.limit or None]
        pending += [(child, depth + 1, options.base(total, node.period)) for child in reversed(children)]
