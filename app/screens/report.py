"""The report screen: one view of a profile, with its timeline and its callers and callees."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer

from perftui.app.report import Report
from perftui.app.report_flags import sort_keys
from perftui.app.screens.browser import BrowserScreen, Pane
from perftui.app.screens.page import Page
from perftui.app.screens.report_panes import NeighboursPane, TimelinePane
from perftui.core.analysis.health import Health, assess
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Order, Query, TreeStyle, Weight
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.view.health import health_details, health_line
from perftui.core.view.listing_style import AnnotateOptions
from perftui.core.view.table import Subject, Table
from perftui.core.view.title import title_cells
from perftui.core.view.views import Shown, View, show, stack_query
from perftui.widgets.caption import Caption
from perftui.widgets.flame_graph import FlameGraph
from perftui.widgets.keys import key
from perftui.widgets.outline_view import OutlineView
from perftui.widgets.timeline_view import TimelineView
lazy from perftui.app.screens.annotate import AnnotateScreen
lazy from perftui.app.screens.diff import DiffScreen
lazy from perftui.core.view.diff.views import range_diff

_TALL = 40  # lines, from which the callers and callees are open at first
_BY_EVENT = "Order by that event of a group"
_CYCLE = (View.TABLE, View.TOP_DOWN, View.BOTTOM_UP, View.FLAME, View.HIERARCHY)
_REVERSED = frozendict(
    {
        View.TOP_DOWN: View.BOTTOM_UP,
        View.BOTTOM_UP: View.TOP_DOWN,
        View.FLAME: View.INVERTED_FLAME,
        View.INVERTED_FLAME: View.FLAME,
    }
)


class ReportScreen(BrowserScreen):
    VERTICAL_BREAKPOINTS = [(0, "short"), (16, "roomy")]  # noqa: RUF012 (Textual declares it)
    DEFAULT_CSS = """
    ReportScreen.short #health, ReportScreen.short TimelinePane:blur { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "annotate", "Annotate the function", footer="Annotate"),
        key("v", "next_view", "Show the next view", footer="View"),
        *(key(f"f{n}", f"view('{view}')", f"Views: {view}") for n, view in enumerate(_CYCLE, 2)),
        key("f7", f"view('{View.BLOCKS}')", f"Views: {View.BLOCKS}"),
        key("r", "reverse", "Switch between caller and callee order, or invert the view"),
        key("g", "toggle_style", "Switch between graph and fractal percentages"),
        key("o", "toggle_order", "Order by Children, or by Self"),
        key("s", "sort", "Change the sort keys"),
        key("tab", "step_event(1)", "Show the next event"),
        key("shift+tab", "step_event(-1)", "Show the previous event"),
        *(
            Binding(str(n), f"order_by_event({n})", show=False, key_display="0-9", tooltip=_BY_EVENT)
            for n in range(10)
        ),
        key("b", "toggle_neighbours", "Show or hide the callers and callees"),
        key("backspace", "go_back", "Go back from a caller or callee"),
        key("T", "toggle_timeline", "Open or close the timeline"),
        key("equals_sign", "compare_range", "Compare the time range with the rest of the recording"),
        key("w", "next_pane", "Go to the next pane"),
        key("i", "show_header", "Show the recording's header"),
        key("exclamation_mark", "show_health", "Show what is unresolved, lost or cut short, and why"),
        key("D", "ask_debuginfod", "Fetch missing binaries from debuginfod"),
    ]

    def __init__(
        self,
        report: Report,
        first: Shown,
        annotating: AnnotateOptions,
        with_debuginfod: Callable[[Progress], Profile],
    ) -> None:
        super().__init__()
        self.report = report  # as the keys have changed it; `shown` follows when the work is done
        self.shown = first
        self._recent: deque[Histogram] = deque(maxlen=3)  # so that Esc and changes of order cost little
        self._table = 0  # which of the report's queries
        self._last_good = report, self._table, self.zooms
        self._annotating = annotating
        self._with_debuginfod = with_debuginfod
        self.outline_view, self.flame_graph = OutlineView(), FlameGraph()
        self.timeline, self.neighbours = TimelinePane(self), NeighboursPane(self)

    def compose(self) -> ComposeResult:
        yield Caption(id="title")
        yield self.timeline
        yield self.zoom_line
        yield self.outline_view
        yield self.flame_graph
        yield self.neighbours
        yield self.status
        yield self.health_line
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.neighbours.is_wanted = self.app.size.height >= _TALL
        self._present(self.shown, None)
        self.main_view.focus()
        self.call_after_refresh(self._assess)

    @property
    def main_view(self) -> OutlineView | FlameGraph:
        return self.outline_view if isinstance(self.shown.content, Table) else self.flame_graph

    @property
    def pane(self) -> Pane:
        focused = self.focused
        return focused if isinstance(focused, OutlineView | TimelineView) else self.main_view

    @property
    def base_query(self) -> Query:
        return self.report.queries[self._table]

    def change_query(self, **fields: Any) -> None:
        """For every event's table, except that sort keys only suit tables that count the same thing."""
        basis = self.base_query.basis
        queries = [
            replace(query, **fields) if query.basis is basis else query for query in self.report.queries
        ]
        self._change(queries=queries)

    def requery(self) -> None:
        report, query = self.report, self.zoomed(self.base_query)
        work = partial(show, report.profile, query, report.view, report.layout, known=list(self._recent))
        self.compute(work, lambda shown: self._present(shown, self.main_view.subject), failed=self._revert)

    def dump(self) -> tuple[str, Iterable[str]]:
        stem, lines = super().dump()
        return stem, self.neighbours.dump() if self.neighbours.has_focus_within else lines

    def leave(self) -> None:
        if self.timeline.is_open:
            self.action_toggle_timeline()
        self.main_view.focus()

    def _change(self, **fields: Any) -> None:
        self.report = replace(self.report, **fields)
        self.requery()

    def _revert(self) -> None:
        self.report, self._table, self.zooms = self._last_good

    def _present(self, shown: Shown, subject: Subject | None) -> None:
        had_focus = self.focused is not self.timeline
        self.shown, self._last_good = shown, (self.report, self._table, self.zooms)
        if shown.histogram not in self._recent:
            self._recent.appendleft(shown.histogram)
        if subject and subject.profile is not self.report.profile:
            subject = None
        if isinstance(shown.content, Table):
            self.outline_view.show_table(shown.content, subject)
        else:
            self.flame_graph.show_flame(shown.content, subject)
        for view in (self.outline_view, self.flame_graph):
            view.display = view is self.main_view
        if had_focus:
            self.set_focus(self.main_view)
        cells = title_cells(shown.histogram, self.report.view, self._table, len(self.report.queries))
        self.query_one("#title", Caption).show(*cells)
        self.show_zooms()
        self.timeline.follow(self.report.profile, self.base_query, shown.histogram.query.times)
        self._follow_cursor()

    def _follow_cursor(self) -> None:
        """A flame graph shows callers and callees by itself, and needs all the height there is."""
        has_room = self.main_view is self.outline_view
        self.neighbours.follow(self.shown.histogram if has_room else None, self.main_view.subject)

    def _assess(self) -> None:
        def present(health: Health) -> None:
            self.show_health(f"{health_line(health)} (!)", partial(health_details, health))

        profile, events = self.report.profile, self.base_query.events
        self.compute(lambda _: assess(profile, events), present, group="health", is_quiet=True)

    def on_cursor_moved(self) -> None:
        if self.focused is self.main_view:
            self._follow_cursor()

    def on_neighbours_pane_visited(self, visited: NeighboursPane.Visited) -> None:
        self.outline_view.select(visited.subject)

    def on_outline_view_nothing_to_open(self) -> None:
        query = self.shown.histogram.query
        if not self.shown.histogram.has_trees:
            self.say("This recording has no call stacks: record with perf record -g")
        elif query.tree.threshold and query.tree.style is not TreeStyle.NONE:
            self.say(f"No call below this row reaches {query.tree.threshold:g}%: L changes the limit")

    def action_annotate(self) -> None:
        subject, profile = self.pane.subject, self.shown.histogram.profile
        if subject is None or subject.frame < 0:
            self.say("This row is not about one function: sort by symbol")
            return
        host = int(profile.frames.function[profile.frames.host[subject.frame]])
        query = self.shown.histogram.query
        address = int(profile.frames.address[subject.frame]) if self.report.view is View.BLOCKS else None
        self.app.push_screen(
            AnnotateScreen(profile, query, host, self._annotating, subject.function, address)
        )

    def action_view(self, name: str) -> None:
        self._change(view=View(name))

    def action_next_view(self) -> None:
        view = View.FLAME if self.report.view.is_flame else self.report.view
        self._change(view=_CYCLE[(_CYCLE.index(view) + 1) % len(_CYCLE)] if view in _CYCLE else View.TABLE)

    def action_reverse(self) -> None:
        tree = self.base_query.tree
        if self.report.view in _REVERSED:
            self._change(view=_REVERSED[self.report.view])
        else:
            self.change_query(
                tree=replace(tree, order=Order.CALLER if tree.order is Order.CALLEE else Order.CALLEE)
            )

    def action_toggle_style(self) -> None:
        tree = self.base_query.tree
        self.change_query(
            tree=replace(tree, style=TreeStyle.FRACTAL if tree.style is TreeStyle.GRAPH else TreeStyle.GRAPH)
        )

    def action_toggle_order(self) -> None:
        query = self.base_query
        if query.children:
            self.change_query(order_by=Weight.SELF if query.order_by is Weight.CHILDREN else Weight.CHILDREN)
        elif self.shown.histogram.has_trees:
            self.change_query(children=True, order_by=Weight.CHILDREN)
        else:
            self.say("Without call stacks there is only Self to order by")

    def action_sort(self) -> None:
        query = self.base_query
        self.ask(
            "Sort by:",
            lambda text: self.change_query(sort=sort_keys(query.basis, text)),
            ",".join(query.sort),
        )

    def action_step_event(self, step: int) -> None:
        query = self.base_query
        if len(self.report.queries) > 1:
            self._table = (self._table + step) % len(self.report.queries)
            self.requery()
            self._assess()
        elif len(query.events) > 1:
            self.action_order_by_event((query.order_by_event + step) % len(query.events))
        else:
            self.say("This recording has no other event")

    def action_order_by_event(self, place: int) -> None:
        queries = list(self.report.queries)
        if place < len(self.base_query.events):
            queries[self._table] = replace(self.base_query, order_by_event=place)
            self._change(queries=queries)

    def action_toggle_neighbours(self) -> None:
        self.neighbours.is_wanted = not self.neighbours.is_wanted
        self.main_view.focus()
        self._follow_cursor()
        if self.neighbours.is_wanted and not self.neighbours.display:
            self.say("Callers and callees show under a table of samples that have call stacks")

    def action_go_back(self) -> None:
        self.neighbours.go_back()

    def action_toggle_timeline(self) -> None:
        if not self.timeline.display and not self.has_class("short"):
            self.say("This recording does not say when its samples fell")
            return
        self.timeline.set_open(not self.timeline.is_open)
        self.set_focus(self.timeline if self.timeline.is_open else self.main_view)

    def action_compare_range(self) -> None:
        inside = stack_query(self.zoomed(self.base_query))
        if marked := self.timeline.marked_times:
            inside = replace(inside, times=(marked,))
        if not inside.times:
            self.say("Pick a time range first: T opens the timeline")
            return
        profile = self.shown.histogram.profile
        self.compute(
            lambda _: range_diff(profile, inside),
            lambda diff: self.app.push_screen(DiffScreen(diff, self._annotating)),
            group="range",
        )

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_show_header(self) -> None:
        self.app.push_screen(Page("Header", self.report.profile.recording.header))

    def action_ask_debuginfod(self) -> None:
        def present(profile: Profile) -> None:
            self._change(profile=profile)
            self._assess()

        self.compute(self._with_debuginfod, present, group="debuginfod")
