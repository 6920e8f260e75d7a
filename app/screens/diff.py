"""The diff screen: the table of changes above the call trees of its row, or a differential flame graph."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Footer

from perftui.app.diff_flags import diff_sort
from perftui.app.screens.browser import BrowserScreen, Pane
from perftui.app.screens.diff_annotate import DiffAnnotateScreen
from perftui.core.analysis.diff.ranking import Compute
from perftui.core.analysis.diff.source_lines import align_source
from perftui.core.analysis.diff.trees import PairedTrees
from perftui.core.analysis.query import Order, Query
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.source import SourceFinder
from perftui.core.view.diff.flame import LEGEND
from perftui.core.view.diff.health import DiffHealth
from perftui.core.view.diff.source_table import SourceTable
from perftui.core.view.diff.table import RowItem
from perftui.core.view.diff.tree_table import TreeTable
from perftui.core.view.diff.views import Diff, ShownDiff, show_diff, title_cells
from perftui.core.view.flame import Flame
from perftui.core.view.listing_style import AnnotateOptions
from perftui.widgets.caption import Caption
from perftui.widgets.diff_views import COMPUTE_KEY, RowsView, TreesView
from perftui.widgets.flame_graph import FlameGraph
from perftui.widgets.keys import key

_NO_STACKS = "{} has no call stacks: record with perf record -g"
_LOADING = "Reading the call stacks…"
_OTHER_ORDER = frozendict({Order.CALLER: Order.CALLEE, Order.CALLEE: Order.CALLER})

type Reload = Callable[[Progress], Sequence[Profile]]


def _assessed(diff: Diff) -> object:
    """What the health line depends on."""
    return diff.profiles, diff.event


class DiffScreen(BrowserScreen):
    VERTICAL_BREAKPOINTS = [(0, "short"), (40, "tall")]  # noqa: RUF012 (Textual declares it)
    DEFAULT_CSS = """
    DiffScreen RowsView, DiffScreen TreesView { min-height: 3; }
    DiffScreen.short TreesView:focus { height: 3fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "annotate", "Annotate the function on both sides", footer="Annotate"),
        key("v", "toggle_flame", "Switch between the table and the flame graph", footer="Flame"),
        COMPUTE_KEY,
        key("o", "toggle_order", "Order by the result, or by the baseline"),
        key("n", "step_side(1)", "Compare the next file with the baseline"),
        key("N", "step_side(-1)", "Compare the previous file with the baseline"),
        key("b", "toggle_baseline_only", "Show or hide the rows that are new or have vanished"),
        key("p", "toggle_periods", "Show or hide the periods"),
        key("r", "reverse", "Switch between callee and caller order, or invert the flame graph"),
        key("s", "sort", "Change the sort keys"),
        key("tab", "step_event(1)", "Show the next event"),
        key("shift+tab", "step_event(-1)", "Show the previous event"),
        key("exclamation_mark", "show_health", "Show what is unresolved, lost or cut short, and why"),
        key("w", "next_pane", "Go to the other pane", footer="Pane"),
    ]

    def __init__(
        self, first: Diff | ShownDiff, annotating: AnnotateOptions, reload: Reload | None = None
    ) -> None:
        """`reload` reads the recordings again, with their stacks. Esc leaves a screen that starts from a Diff."""
        super().__init__()
        self.shown = first if isinstance(first, ShownDiff) else None
        self.diff = first.diff if isinstance(first, ShownDiff) else first  # `shown` follows it
        self._can_leave = self.shown is None
        self._last_good = self.diff, self.zooms
        self._annotating = annotating
        self._reload = reload
        self._row: int | None = None  # whose trees are shown
        self._wants_path = False
        self.rows, self.trees, self.flame_graph = RowsView(), TreesView(), FlameGraph(LEGEND)

    def compose(self) -> ComposeResult:
        yield from (Caption(id="title"), self.zoom_line, self.rows, self.trees, self.flame_graph, self.status)
        yield self.health_line
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.flame_graph.display = False
        self.rows.focus()
        if self.shown:
            self._present(self.shown)
        else:
            self.requery()
        if self._reload:
            self.call_after_refresh(
                self.compute, self._reload, self._reloaded, "stacks", failed=self._reloaded
            )

    @property
    def main_view(self) -> RowsView | FlameGraph:
        return self.flame_graph if self.shown and self.shown.diff.flame else self.rows

    @property
    def pane(self) -> Pane:
        return self.trees if self.focused is self.trees else self.main_view

    @property
    def base_query(self) -> Query:
        return self.diff.query

    def change_query(self, **fields: Any) -> None:
        self._change(query=replace(self.diff.query, **fields))

    def requery(self) -> None:
        work = partial(show_diff, self.diff, self.zoomed(self.diff.query), self.shown)
        self.compute(work, self._present, failed=self._revert)

    def leave(self) -> None:
        if self.focused is self.trees:
            self.rows.focus()
        elif self._can_leave:
            self.dismiss()

    def dump(self) -> tuple[str, Iterable[str]]:
        stem, lines = super().dump()
        if self.main_view is self.rows and self.trees.outline:
            lines = chain(self.rows.dump(), [""], self.trees.dump())
        return stem, lines

    def _change(self, **fields: Any) -> None:
        self.diff = replace(self.diff, **fields)
        self.requery()

    def _rank(self, **fields: Any) -> None:
        self._change(ranking=replace(self.diff.ranking, **fields))

    def _revert(self) -> None:
        good, self.zooms = self._last_good
        self.diff = replace(good, profiles=self.diff.profiles)

    def _reloaded(self, profiles: Sequence[Profile] | None = None) -> None:
        self._reload = None
        self._change(profiles=profiles or self.diff.profiles)

    def _has_stacks(self) -> bool:
        """Says why not."""
        flat = next((profile for profile in self.diff.profiles if not profile.has_stacks), None)
        if flat:
            self.say(_LOADING if self._reload else _NO_STACKS.format(flat.recording.path))
        return not flat

    def _present(self, shown: ShownDiff) -> None:
        subject, was_in_trees = self.main_view.subject, self.focused is self.trees
        # Whoever changes the order wants to see what comes first now.
        if self.shown and self.shown.diff.ranking != shown.diff.ranking and not shown.diff.flame:
            subject = None
        if not self.health_details or not self.shown or _assessed(self.shown.diff) != _assessed(shown.diff):
            self.compute(lambda _: DiffHealth(shown.comparison), self._take_health, "health", is_quiet=True)
        self.shown, self._last_good, self._row = shown, (shown.diff, self.zooms), None
        if isinstance(shown.content, Flame):
            self.flame_graph.show_flame(shown.content, subject)
        else:
            self.rows.show_table(shown.content, subject)
        self.flame_graph.display = self.main_view is self.flame_graph
        self.rows.display = self.main_view is self.rows
        self.trees.display = self.rows.display and (shown.comparison.has_stacks or bool(self._reload))
        self.set_focus(self.trees if was_in_trees and self.trees.display else self.main_view)
        self.query_one("#title", Caption).show(*title_cells(shown))
        self.show_zooms()
        self._follow_row()
        if shown.trees is None and shown.comparison.has_stacks:
            work = partial(PairedTrees, shown.comparison)
            self.compute(work, partial(self._take_trees, shown), group="paths", is_quiet=True)

    def _take_health(self, health: DiffHealth) -> None:
        self.show_health(f"Health (!): {health.summary()}", health.details)

    def _take_trees(self, shown: ShownDiff, trees: PairedTrees) -> None:
        shown.trees = trees
        self._follow_row()

    def _follow_row(self) -> None:
        item, shown = self.rows.item, self.shown
        if shown is None or shown.trees is None or shown.diff.flame or not isinstance(item, RowItem):
            self.trees.show_notice(_LOADING if self._reload else "")
            return
        if item.row != self._row:
            self._row = item.row
            self.trees.show_trees(TreeTable(shown.trees, shown.diff, item.row))
        if self._wants_path:
            self._wants_path = False
            self.trees.focus()
            self.trees.action_first()
            self.trees.action_open_hottest()
            self.trees.action_first()

    def on_cursor_moved(self) -> None:
        # A notice moves the cursor of the trees, so following again would never end.
        if self.trees.outline is not None:
            self._follow_row()

    def on_rows_view_path_wanted(self) -> None:
        """If the stacks are still being read, the path opens when they are there."""
        self._wants_path = bool(self._reload) or self._has_stacks()
        self._follow_row()

    def on_outline_view_nothing_to_open(self) -> None:
        if self.focused is self.rows and self._has_stacks():
            self.trees.focus()

    def action_transform(self, name: str) -> None:
        if self._has_stacks():
            super().action_transform(name)

    def action_annotate(self) -> None:
        subject, shown, options = self.pane.subject, self.shown, self._annotating
        if shown is None or subject is None or subject.frame < 0:
            self.say("This row is not about one function: sort by symbol")
            return
        subject = subject.at(int(subject.profile.frames.host[subject.frame]))
        comparison, side = shown.comparison, shown.diff.side
        pair = comparison.pairing.pair_of(subject.profile, subject.function)

        def annotate(progress: Progress) -> SourceTable:
            source = align_source(comparison, pair, side, options.syntax, SourceFinder(options.source))
            return SourceTable(comparison, side, source)

        def show(table: SourceTable) -> None:
            self.app.push_screen(DiffAnnotateScreen(subject.name, table))

        self.compute(annotate, show, group="annotate")

    def action_toggle_flame(self) -> None:
        if self._has_stacks():
            self._change(flame=None if self.diff.flame else Order.CALLER)

    def action_next_compute(self) -> None:
        has_branches = all(profile.branch_stacks for profile in self.diff.profiles)
        choices = [compute for compute in Compute if has_branches or compute is not Compute.CYCLES]
        following = choices[(choices.index(self.diff.ranking.compute) + 1) % len(choices)]
        self._rank(compute=following, order=self.diff.side)

    def action_toggle_order(self) -> None:
        self._rank(order=0 if self.diff.ranking.order else self.diff.side)

    def action_step_side(self, step: int) -> None:
        if len(self.diff.sides) == 2:
            self.say("There is no other file to compare")
            return
        side = (self.diff.side - 1 + step) % (len(self.diff.sides) - 1) + 1
        self.diff = replace(self.diff, side=side)
        self._rank(order=self.diff.ranking.order and side)

    def action_toggle_baseline_only(self) -> None:
        self._rank(baseline_only=not self.diff.ranking.baseline_only)

    def action_toggle_periods(self) -> None:
        self._change(layout=replace(self.diff.layout, shows_period=not self.diff.layout.shows_period))

    def action_reverse(self) -> None:
        tree = self.base_query.tree
        if self.diff.flame:
            self._change(flame=_OTHER_ORDER[self.diff.flame])
        else:
            self.change_query(tree=replace(tree, order=_OTHER_ORDER[tree.order]))

    def action_sort(self) -> None:
        self.ask(
            "Sort by:", lambda text: self.change_query(sort=diff_sort(text)), ",".join(self.base_query.sort)
        )

    def action_step_event(self, step: int) -> None:
        if len(self.diff.events) == 1:
            self.say("There is no other event to compare")
        else:
            self._change(event=(self.diff.event + step) % len(self.diff.events))

    def action_next_pane(self) -> None:
        self.focus_next()
