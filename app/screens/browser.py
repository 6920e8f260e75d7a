"""What the report and the diff share: zooms, filters and transforms, and keys that act on the cursor's row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Protocol

from textual.binding import BindingType

from perftui.app import flag_values
from perftui.app.screens.base import ResultScreen
from perftui.app.screens.page import Page
from perftui.app.zooms import Zoom, flag_labels, zoomed
from perftui.core.analysis.query import Query, Transform, TransformKind
from perftui.core.printable import printable
from perftui.core.view.cells import Cell, Tone
from perftui.core.view.fitting import shorten
from perftui.core.view.table import Subject
from perftui.widgets.caption import Caption
from perftui.widgets.keys import key
from perftui.widgets.outline_view import OutlineView

DUMP_STEM = "perf.hist"


class Pane(Protocol):
    """A widget with a cursor on some code: an OutlineView or a FlameGraph."""

    @property
    def subject(self) -> Subject | None: ...

    @property
    def full_name(self) -> str: ...

    @property
    def stack(self) -> list[str]: ...

    def dump(self) -> Iterable[str]: ...


class BrowserScreen(ResultScreen):
    """Subclasses put `self.zoom_line` and `self.health_line` in their layout, and pass their queries through `zoomed`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "filter", "Filter by function name, with a regular expression", footer="Filter"),
        key("d", "zoom_dso", "Zoom into or out of the row's shared object"),
        key("t", "zoom_thread", "Zoom into or out of the row's command or thread"),
        key("k", "zoom_kernel", "Zoom into or out of the kernel"),
        key("f", "transform('focus')", "Focus on the function and what it calls"),
        key("x", "transform('hide')", "Hide the samples that pass through the function"),
        key("m", "transform('merge')", "Merge the function into its callers"),
        key("M", "transform('merge-dso')", "Merge the shared object into its callers"),
        key("R", "transform('collapse-recursion')", "Collapse recursion"),
        key("escape", "undo", "Undo the last zoom, filter or transform"),
        key("F", "toggle_base", "Take percentages of everything, or of what the zooms leave"),
        key("L", "set_limit", "Set the percentage below which rows are hidden"),
        key("y", "copy_name", "Copy the name"),
        key("Y", "copy_stack", "Copy the stack"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.zooms: list[Zoom] = []
        self.zoom_line, self.health_line = Caption(id="zooms"), Caption(id="health")
        self.health_details: Callable[[], Sequence[str]] | None = None

    @property
    def pane(self) -> Pane:
        """The widget whose cursor the keys act on."""
        raise NotImplementedError

    @property
    def base_query(self) -> Query:
        """The query before any zoom."""
        raise NotImplementedError

    def change_query(self, **fields: Any) -> None:
        """Sets fields of the query before any zoom, and calls `requery`."""
        raise NotImplementedError

    def requery(self) -> None:
        """Computes the view again, in the background."""
        raise NotImplementedError

    def leave(self) -> None:
        """Esc, with nothing left to undo."""

    def zoomed(self, query: Query) -> Query:
        return zoomed(query, self.zooms)

    def set_zoom(self, kind: str, zoom: Zoom | None) -> None:
        """Replaces the zoom of a kind, or takes it away."""
        zooms = [other for other in self.zooms if other.kind != kind] + ([zoom] if zoom else [])
        if zooms != self.zooms:
            self.zooms = zooms
            self.requery()

    def toggle_zoom(self, kind: str, zoom: Zoom | None, otherwise: str = "") -> None:
        """Takes the zoom of a kind away if there is one. `otherwise` says why `zoom` is None."""
        if any(other.kind == kind for other in self.zooms):
            self.set_zoom(kind, None)
        elif zoom:
            self.set_zoom(kind, zoom)
        else:
            self.say(otherwise)

    def show_zooms(self) -> None:
        """Call it with each new view, so that the line never runs ahead of the figures."""
        fixed, undoable = flag_labels(self.base_query), [zoom.label for zoom in self.zooms]
        cells = [Cell(f"{shorten(printable(label), 48)} › ", Tone.DIM) for label in fixed]
        cells += [Cell(f"{shorten(printable(label), 48)} › ", Tone.WARM) for label in undoable]
        query = self.zoomed(self.base_query)
        whole = "the range" if query.times else "those CPUs" if query.cpus else "everything"
        base = f"% of {'what is left' if query.relative else whole}"
        self.zoom_line.show(
            Cell("Zoom: "), *cells, Cell(f"{base} (F)" + ", Esc undoes" * bool(undoable), Tone.DIM)
        )
        self.zoom_line.display = bool(cells)

    def show_health(self, line: str, details: Callable[[], Sequence[str]]) -> None:
        self.health_details = details
        self.health_line.show(Cell(line, Tone.DIM))

    def dump(self) -> tuple[str, Iterable[str]]:
        return DUMP_STEM, self.pane.dump()

    def describe_cursor(self) -> Iterable[Cell]:
        subject = self.pane.subject
        if self.zooms and not self.pane.full_name:
            return [Cell("Nothing to show under these zooms: Esc undoes the last", Tone.DIM)]
        dso = subject.dso if subject and subject.frame >= 0 else ""
        notes = filter(None, (dso, subject and subject.overload))
        return Cell(self.pane.full_name), *(Cell(f"  {note}", Tone.DIM) for note in notes)

    def on_outline_view_trees_wanted(self, wanted: OutlineView.TreesWanted) -> None:
        if outline := wanted.view.outline:
            self.compute(
                partial(outline.with_trees_open, wanted.line), wanted.view.show_outline, group="trees"
            )

    def action_filter(self) -> None:
        def apply(text: str) -> None:
            self.set_zoom("filter", Zoom.setting("filter", text, pattern=text) if text else None)

        current = next((zoom.fields["pattern"] for zoom in self.zooms if zoom.kind == "filter"), "")
        self.ask("Filter:", apply, current, on_change=apply)

    def action_zoom_dso(self) -> None:
        dso = subject.dso if (subject := self.pane.subject) else ""
        zoom = Zoom.setting("dso", dso, dsos=frozenset({dso})) if dso else None
        self.toggle_zoom("dso", zoom, "This row is not about one shared object")

    def action_zoom_thread(self) -> None:
        subject, zoom = self.pane.subject, None
        if subject and subject.tid >= 0:
            zoom = Zoom.setting("thread", f"{subject.tid}:{subject.comm}", tids=frozenset({subject.tid}))
        elif subject and subject.comm:
            zoom = Zoom("thread", f"command {subject.comm}", frozendict(comms=frozenset({subject.comm})))
        self.toggle_zoom("thread", zoom, "This row is not about one thread: sort by comm or pid")

    def action_zoom_kernel(self) -> None:
        self.toggle_zoom("kernel", Zoom.setting("kernel", kernel_only=True))

    def action_transform(self, name: str) -> None:
        kind, subject = TransformKind(name), self.pane.subject
        target = "" if subject is None else subject.dso if kind is TransformKind.MERGE_DSO else subject.name
        if kind is TransformKind.COLLAPSE_RECURSION or target:
            zoom = Zoom.transforming(
                Transform(kind, "" if kind is TransformKind.COLLAPSE_RECURSION else target)
            )
            self.toggle_zoom(zoom.kind, zoom)
        else:
            self.say("This row is not about one function")

    def action_undo(self) -> None:
        if self.zooms:
            self.set_zoom(self.zooms[-1].kind, None)
        else:
            self.leave()

    def action_toggle_base(self) -> None:
        self.change_query(relative=not self.base_query.relative)
        base = "what the zooms leave" if self.base_query.relative else "everything"
        self.say(f"Percentages are of {base}")

    def action_set_limit(self) -> None:
        def apply(text: str) -> None:
            limit = flag_values.percentage(text or "0")
            self.change_query(percent_limit=limit, tree=replace(self.base_query.tree, threshold=limit))

        self.ask("Hide rows and calls below (%):", apply, f"{self.base_query.percent_limit:g}")

    def action_show_health(self) -> None:
        if self.health_details:
            self.app.push_screen(Page("Health", self.health_details()))

    def action_copy_name(self) -> None:
        subject = self.pane.subject
        self._copy((subject and subject.name) or self.pane.full_name, "name")

    def action_copy_stack(self) -> None:
        self._copy(";".join(self.pane.stack), "stack")

    def _copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(text)
        self.say(f"Sent the {what} to the terminal's clipboard")
