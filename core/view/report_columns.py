"""The columns of a report: which ones there are, and the cells of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Basis, Query
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.arrays import I32, I64, group
from perftui.core.progress import Progress
from perftui.core.view.cells import Cell, Column, ColumnKind, Tone, heat, percent, percent_cell
from perftui.core.view.tones import frame_tones
lazy from perftui.core.analysis.ipc import function_ipc

FIGURE_FIELDS = ("overhead", "overhead_children", "sample", "period")
_NAME_KEYS = ("symbol", "symoff", "symbol_from", "symbol_to")
_PERCENT_WIDTH = 8
_NUMBER_WIDTH = 12


@dataclass(frozen=True, slots=True)
class Layout:
    """The columns that the user asked for, beyond the sort keys."""

    fields: tuple[str, ...] = ()  # these lead, in place of the usual figures: FIGURE_FIELDS and sort keys
    shows_samples: bool = False
    shows_period: bool = False
    shows_ipc: bool = False
    widths: tuple[int, ...] = ()  # by column; 0 to fit the contents


class Field(NamedTuple):
    column: Column
    cells: Callable[[I32], list[Cell]]  # for some entries


def report_fields(histogram: Histogram, layout: Layout, progress: Progress) -> list[Field]:
    query = histogram.query
    names = field_names(query, layout)
    fields = [figure_field(histogram, n) if n in FIGURE_FIELDS else key_field(histogram, n) for n in names]
    if layout.shows_ipc and query.basis is Basis.BRANCHES and "symbol" in query.sort:
        fields.append(_ipc_field(histogram, progress))
    for place, width in enumerate(layout.widths[: len(fields)]):
        if width:
            fields[place] = _resized(fields[place], width)
    return fields


def field_names(query: Query, layout: Layout) -> list[str]:
    usual = ["overhead_children", "overhead"] if query.children else ["overhead"]
    names = [*(layout.fields or usual), *["sample"] * layout.shows_samples, *["period"] * layout.shows_period]
    # As in perf, a filter with one value stands in for its column, unless that would leave no key.
    keys = [key for key in query.sort if key not in single_values(query)] or query.sort
    stale = {*KEYS, *["overhead_children"] * (not query.children)} - {*query.sort}
    return [name for name in dict.fromkeys([*names, *keys]) if name not in stale]


def single_values(query: Query) -> dict[str, str]:
    """The value of each filter that has just one, by sort key."""
    filters = {"comm": query.comms, "dso": query.dsos, "symbol": query.symbols}
    return {key: min(values) for key, values in filters.items() if len(values) == 1 and key in query.sort}


def figure_field(histogram: Histogram, name: str, merge: Callable[[I64], I64] = np.asarray) -> Field:
    """`merge` turns weights by entry into weights by whatever the cells will be asked for."""
    match name:
        case "overhead_children":
            return _share_field("Children", merge(histogram.children_period), histogram)
        case "overhead":
            title = "Self" if histogram.query.children else "Overhead"
            return _share_field(title, merge(histogram.period), histogram)
        case "sample":
            return _number_field("Samples", merge(histogram.count))
        case _:
            return _number_field("Period", merge(histogram.period))


def key_field(histogram: Histogram, name: str) -> Field:
    key, texts = KEYS[name], histogram.texts(name)

    def cells(entries: I32) -> list[Cell]:
        if key.frames is None:
            return [Cell(texts[entry]) for entry in entries.tolist()]
        tones = frame_tones(histogram.profile)
        frames = key.frames(histogram.profile, histogram.rows_for(name, entries)).tolist()
        return [
            Cell(texts[entry], tones[frame]) for entry, frame in zip(entries.tolist(), frames, strict=True)
        ]

    width = max(map(len, [key.title, *texts]))
    return Field(Column(key.title, ColumnKind.NAME if name in _NAME_KEYS else ColumnKind.LABEL, width), cells)


def _share_field(title: str, periods: I64, histogram: Histogram) -> Field:
    totals = [total.period for total in histogram.totals]

    def cells(entries: I32) -> list[Cell]:
        if len(totals) == 1:
            return [percent_cell(period, totals[0]) for period in periods[0, entries].tolist()]
        return [
            _side_by_side(
                [percent_cell(*pair).text for pair in zip(mine, totals, strict=True)],
                _PERCENT_WIDTH,
                heat(max(map(percent, mine, totals, strict=True))),
            )
            for mine in periods[:, entries].T.tolist()
        ]

    return Field(Column(title, ColumnKind.FIGURE, _PERCENT_WIDTH * len(totals)), cells)


def _number_field(title: str, numbers: I64) -> Field:
    width = max(_NUMBER_WIDTH, len(str(numbers.max(initial=0))) + 1)

    def cells(entries: I32) -> list[Cell]:
        return [_side_by_side(mine, width, Tone.PLAIN) for mine in numbers[:, entries].T.tolist()]

    return Field(Column(title, ColumnKind.FIGURE, width * len(numbers)), cells)


def _side_by_side(figures: Sequence[object], width: int, tone: Tone) -> Cell:
    return Cell("".join(f"{figure:>{width}}" for figure in figures).lstrip(), tone)


def _ipc_field(histogram: Histogram, progress: Progress) -> Field:
    profile = histogram.profile
    functions = profile.frames.function[profile.frames.host[histogram.frame]]
    of_entry, first = group(functions)
    ipc, coverage = function_ipc(profile, histogram.selection, functions[first], progress)
    texts = [
        "-     -" if isnan(average) else f"{average:<5.2f} [{100 * covered:5.1f}%]"
        for average, covered in zip(ipc.tolist(), coverage.tolist(), strict=True)
    ]
    title = "IPC   [IPC Coverage]"
    column = Column(title, ColumnKind.DETAIL, len(title))
    return Field(column, lambda entries: [Cell(texts[function]) for function in of_entry[entries].tolist()])


def _resized(field: Field, width: int) -> Field:
    column = field.column
    if column.kind is ColumnKind.FIGURE:
        return field._replace(column=Column(column.title, column.kind, width))
    return Field(
        Column(column.title[:width], column.kind, width),
        lambda entries: [Cell(text[:width], tone) for text, tone in field.cells(entries)],
    )
