"""The views of a report, each made from the same profile and query."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Basis, Order, Query
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.view.report_columns import Layout
from perftui.core.view.report_table import ReportTable
from perftui.core.view.table import Table
lazy from perftui.core.analysis.call_graph import CallGraph
lazy from perftui.core.view.block_table import block_table
lazy from perftui.core.view.flame import Flame, call_flame
lazy from perftui.core.view.hierarchy_table import HierarchyTable
lazy from perftui.core.view.tree_tables import BottomUpTable, TopDownTable


class View(StrEnum):
    TABLE = "table"
    TOP_DOWN = "top-down"
    BOTTOM_UP = "bottom-up"
    FLAME = "flame graph"
    INVERTED_FLAME = "inverted flame graph"
    HIERARCHY = "hierarchy"
    BLOCKS = "basic blocks"

    @property
    def is_flame(self) -> bool:
        return self in (View.FLAME, View.INVERTED_FLAME)


type Content = Table | Flame


class Shown(NamedTuple):
    histogram: Histogram
    content: Content


def show(
    profile: Profile,
    query: Query,
    view: View,
    layout: Layout,
    progress: Progress,
    known: Sequence[Histogram] = (),
) -> Shown:
    """The sums of a `known` histogram are used again if they are those that the view needs."""
    wanted = _histogram_query(query, view)
    reused = (other.rearranged(wanted) for other in known if other.profile is profile)
    histogram = next((found for found in reused if found is not None), None)
    if histogram is None:
        histogram = Histogram(profile, wanted, progress, known)
    match view:
        case View.TABLE:
            return Shown(histogram, ReportTable(histogram, layout, progress))
        case View.HIERARCHY:
            return Shown(histogram, HierarchyTable(histogram, layout))
        case View.TOP_DOWN:
            return Shown(histogram, TopDownTable(CallGraph(histogram)))
        case View.BOTTOM_UP:
            return Shown(histogram, BottomUpTable(CallGraph(histogram)))
        case View.FLAME | View.INVERTED_FLAME:
            order = Order.CALLER if view is View.FLAME else Order.CALLEE
            return Shown(histogram, call_flame(CallGraph(histogram), order, query.pattern))
        case View.BLOCKS:
            return Shown(histogram, block_table(profile, query, progress))


def stack_query(query: Query) -> Query:
    """The query for views of call stacks, which branches have no part in."""
    return (
        query if query.basis is Basis.SAMPLES else replace(query, basis=Basis.SAMPLES, sort=("dso", "symbol"))
    )


def _histogram_query(query: Query, view: View) -> Query:
    if view is View.HIERARCHY:
        return replace(query, children=False)
    if view.is_flame:
        return replace(stack_query(query), pattern="")  # a flame graph highlights the matches
    return stack_query(query) if view in (View.TOP_DOWN, View.BOTTOM_UP) else query
