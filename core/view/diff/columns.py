"""The columns of a diff: which ones there are, and the cell of each row. Widths are perf's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import isnan
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.ranking import Compute, Ranking, measure, results
from perftui.core.analysis.diff.tally import FUNCTION_KEYS
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.view.cells import Cell, Column, ColumnKind, Tone
from perftui.core.view.diff import amounts
from perftui.core.view.report_columns import single_values
from perftui.core.view.tones import frame_tones

_RESULT_TITLES = frozendict({Compute.DELTA: "Delta", Compute.RATIO: "Ratio", Compute.WDIFF: "Weighted diff"})
_NUMBER_WIDTH = 14
_FORMULA_WIDTH = 70
_SIGNED_WIDTH = 7
_BAR_WIDTH = 6
_NOISE_ON_SCREEN = Column(amounts.NOISE_MARK, ColumnKind.FIGURE, 1)


@dataclass(frozen=True, slots=True)
class DiffLayout:
    shows_period: bool = False
    shows_formula: bool = False
    is_separated: bool = False  # for -t: perf's columns as perf writes them, and only then the added ones
    focus: int | None = None  # on screen: the side that has bars, and alone has a Change column


class Field(NamedTuple):
    column: Column
    cell: Callable[[int], Cell]  # of a row


def diff_fields(comparison: Comparison, ranking: Ranking, layout: DiffLayout) -> list[Field]:
    fields = list(baseline_fields(comparison, layout))
    last: list[Field] = []
    for side in range(1, len(comparison.sides)):
        fields += [
            Field(replace(column, is_minor=layout.focus != side), cell)
            for column, cell in _perf_fields(comparison, ranking, layout, side)
        ]
        if layout.focus == side:
            fields.append(_bar_field(comparison, ranking, side))
        if layout.focus in (None, side):
            (last if layout.is_separated else fields).extend(_change_fields(comparison, layout, side))
    return arranged([*fields, *key_fields(comparison, layout)], layout) + arranged(last, layout)


def arranged(fields: list[Field], layout: DiffLayout) -> list[Field]:
    """With -t, perf pads a figure on its right, its title on its left, and the last column not at all."""
    if not layout.is_separated or not fields:
        return fields
    columns = [
        Column(column.title.rjust(column.width), ColumnKind.DETAIL, column.width)
        if column.kind is ColumnKind.FIGURE
        else column
        for column, _ in fields
    ]
    columns[-1] = replace(columns[-1], width=0)
    return [field._replace(column=column) for field, column in zip(fields, columns, strict=True)]


def figure_column(comparison: Comparison, title: str, side: int, width: int) -> Column:
    title = f"{title}/{side}" if len(comparison.sides) > 2 else title
    return Column(title, ColumnKind.FIGURE, max(width, len(title)))


def baseline_fields(comparison: Comparison, layout: DiffLayout) -> Iterator[Field]:
    def share(row: int) -> Cell:
        text, tone = amounts.share_cell(comparison.figures, 0, row)
        return Cell(text.removesuffix("%") if layout.is_separated else text, tone)

    yield Field(figure_column(comparison, "Baseline", 0, _SIGNED_WIDTH), share)
    if layout.shows_period:
        yield _period_field(comparison, "Base period", 0)


def key_fields(comparison: Comparison, layout: DiffLayout) -> list[Field]:
    query = comparison.query
    # As in perf, a filter with one value stands in for its column. On screen a zoom keeps the columns.
    keys = [key for key in query.sort if layout.focus or key not in single_values(query)] or query.sort
    return [_key_field(comparison, key) for key in keys]


def _key_field(comparison: Comparison, key: str) -> Field:
    texts, title = comparison.texts(key), KEYS[key].title

    def cell(row: int) -> Cell:
        if KEYS[key].frames is None:
            return Cell(texts[row])
        tally = comparison.tallies[comparison.run[row]]
        return Cell(texts[row], frame_tones(tally.profile)[tally.frame[comparison.entry[row]]])

    width = max(map(len, [title, *(texts[row] for row in comparison.shown.tolist())]))
    return Field(Column(title, ColumnKind.NAME if key in FUNCTION_KEYS else ColumnKind.LABEL, width), cell)


def _perf_fields(comparison: Comparison, ranking: Ranking, layout: DiffLayout, side: int) -> Iterator[Field]:
    yield _result_field(comparison, ranking, layout, side)
    if layout.shows_formula:
        column = figure_column(comparison, "Formula", side, _FORMULA_WIDTH)
        yield Field(column, lambda row: Cell(_formula(comparison, ranking, side, row)))
    if layout.shows_period:
        yield _period_field(comparison, "Period", side)


def _result_field(comparison: Comparison, ranking: Ranking, layout: DiffLayout, side: int) -> Field:
    figures, compute = comparison.figures, ranking.compute
    found = results(figures, ranking)[side]
    is_delta = compute not in (Compute.RATIO, Compute.WDIFF)

    def cell(row: int) -> Cell:
        if isnan(found[row]):
            return Cell("N/A" if figures.is_present[side, row] else "", Tone.DIM)
        if is_delta:
            return amounts.delta_cell(figures, side, row)
        if compute is Compute.RATIO:
            text, sign = f"{found[row]:.6f}", found[row] - 1
        else:
            before, after = (round(period) for period in figures.period[[0, side], row].tolist())
            sign = after * ranking.weights[1] - before * ranking.weights[0]
            text = str(sign)
        tone = amounts.change_tone(sign, figures.is_real[side, row])
        return Cell(text.rjust(_NUMBER_WIDTH * layout.is_separated), tone)

    title = _RESULT_TITLES.get(compute, "Delta Abs" if compute is Compute.DELTA_ABS else "Delta")
    widest = len(amounts.signed_percent(np.abs(figures.delta[side]).max(initial=0)))
    return Field(
        figure_column(comparison, title, side, max(widest, _SIGNED_WIDTH) if is_delta else _NUMBER_WIDTH),
        cell,
    )


def _formula(comparison: Comparison, ranking: Ranking, side: int, row: int) -> str:
    figures = comparison.figures
    before, after = (round(period) for period in figures.period[[0, side], row].tolist())
    present = figures.is_present[[0, side], row]
    if ranking.compute is Compute.RATIO:
        return f"{after} / {before}" if present.all() else ""
    if ranking.compute is Compute.WDIFF:
        return (
            f"({after} * {ranking.weights[1]}) - ({before} * {ranking.weights[0]})" if present.all() else ""
        )
    totals = comparison.ground.totals
    return (
        f"({after} * 100 / {totals[side]:.0f}) - ({before} * 100 / {totals[0]:.0f})" if present.any() else ""
    )


def _period_field(comparison: Comparison, title: str, side: int) -> Field:
    period, present = comparison.figures.period[side], comparison.figures.is_present[side]
    column = figure_column(comparison, title, side, max(_NUMBER_WIDTH, len(f"{period.max(initial=0):.0f}")))
    return Field(column, lambda row: Cell(f"{period[row]:.0f}" if present[row] or not side else ""))


def _change_fields(comparison: Comparison, layout: DiffLayout, side: int) -> Iterator[Field]:
    figures = comparison.figures
    either = figures.is_present[0] | figures.is_present[side]
    change = partial(amounts.change_cell, figures, side, is_time=amounts.counts_time(comparison))
    yield Field(
        figure_column(comparison, "Change", side, _SIGNED_WIDTH),
        lambda row: change(row) if either[row] else Cell(""),
    )
    yield Field(
        _NOISE_ON_SCREEN if layout.focus else figure_column(comparison, "Noise", side, 1),
        lambda row: amounts.noise_cell(figures, side, row) if either[row] else Cell(""),
    )


def _bar_field(comparison: Comparison, ranking: Ranking, side: int) -> Field:
    values, is_real = measure(comparison.figures, ranking)[side], comparison.figures.is_real[side]
    longest = np.abs(values).max(initial=0) or 1

    def cell(row: int) -> Cell:
        return Cell(
            amounts.bar(values[row] / longest, _BAR_WIDTH), amounts.change_tone(values[row], is_real[row])
        )

    return Field(Column("", ColumnKind.DETAIL, _BAR_WIDTH), cell)
