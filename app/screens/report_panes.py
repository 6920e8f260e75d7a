"""The report's two side panes, each of which keeps itself up to date in the background."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.message import Message

from perftui.app.screens.browser import BrowserScreen
from perftui.app.zooms import Zoom
from perftui.core.analysis.call_graph import CallGraph
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Basis, Order, Query
from perftui.core.analysis.timeline import Lanes, timeline
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.view.neighbour_table import NeighbourTable
from perftui.core.view.table import Subject
from perftui.widgets.neighbours import Neighbours
from perftui.widgets.timeline_view import TimelineView


class NeighboursPane(Neighbours):
    @dataclass
    class Visited(Message):
        """The user went to a function from this pane."""

        subject: Subject

    def __init__(self, browser: BrowserScreen) -> None:
        super().__init__()
        self.is_wanted = False
        self._browser = browser
        self._graph: CallGraph | None = None
        self._subjects: list[Subject] = []  # the way that was followed, ending in the function shown

    def follow(self, histogram: Histogram | None, subject: Subject | None) -> None:
        """Shows the neighbours of the main view's row."""
        if not (
            self.is_wanted
            and histogram is not None
            and histogram.has_trees
            and histogram.query.basis is Basis.SAMPLES
        ):
            self.display, self._graph = False, None
            return
        self.display = True
        subject = subject or Subject(histogram.profile)
        if self._graph is None or self._graph.histogram is not histogram:
            self._graph = CallGraph(histogram)
        elif self._subjects[-1].function == subject.function:
            return
        self._subjects = [subject]
        self._update()

    def go_back(self) -> None:
        if len(self._subjects) > 1:
            self._subjects.pop()
            self._visit()

    def on_neighbours_followed(self, followed: Neighbours.Followed) -> None:
        self._subjects.append(followed.subject)
        self._visit()

    def _visit(self) -> None:
        self.post_message(self.Visited(self._subjects[-1]))
        self._update()

    def _update(self) -> None:
        graph, subject = self._graph, self._subjects[-1]
        if graph is None:
            return

        def work(progress: Progress) -> tuple[NeighbourTable, NeighbourTable]:
            return NeighbourTable(graph, subject, Order.CALLER), NeighbourTable(graph, subject, Order.CALLEE)

        self._browser.compute(
            work, lambda tables: self.show_tables(*tables), group="neighbours", is_quiet=True
        )


class TimelinePane(TimelineView):
    def __init__(self, browser: BrowserScreen) -> None:
        super().__init__()
        self.can_focus = False
        self._browser = browser
        self._source: tuple[Profile, Query] | None = None

    def follow(self, profile: Profile, query: Query, times: Sequence[tuple[int, int]]) -> None:
        """Shows the query's samples, which no zoom should have narrowed, with the ranges in force."""
        event = query.events[query.order_by_event]
        self.display = profile.events[event].has_time
        self.show_times(times)
        source = (
            profile,
            Query(events=(event,), cpus=query.cpus, comms=query.comms, pids=query.pids, tids=query.tids),
        )
        if source != self._source:
            self._source = source
            self.on_timeline_view_outdated()

    def on_timeline_view_outdated(self) -> None:
        if self._source is None or not self.size.width:
            return
        (profile, query), lanes, slots = self._source, self.lanes, self.slots
        if lanes is Lanes.CPUS and (profile.traces.cpu < 0).all():
            self.lanes = Lanes.THREADS
            self._browser.say(
                "This recording does not say on which CPU samples fell: record with --sample-cpu"
            )
        else:
            self._browser.compute(
                lambda _: timeline(profile, query, lanes, slots),
                self.show_timeline,
                group="timeline",
                is_quiet=True,
            )

    def on_timeline_view_range_picked(self, picked: TimelineView.RangePicked) -> None:
        self._browser.set_zoom("time", Zoom.setting("time", picked.label, times=(picked.times,)))

    def on_timeline_view_lane_picked(self, picked: TimelineView.LanePicked) -> None:
        kind, field = ("cpu", "cpus") if picked.kind is Lanes.CPUS else ("thread", "tids")
        zoom = (
            None
            if picked.number is None
            else Zoom.setting(kind, picked.label, **{field: frozenset({picked.number})})
        )
        self._browser.set_zoom(kind, zoom)
