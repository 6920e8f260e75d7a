"""The annotate screen: one function's instructions and source, with their costs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Footer

from perftui.app.screens.annotate_styles import STYLE_KEYS, restyled, why_no_effect
from perftui.app.screens.base import ResultScreen
from perftui.core.analysis.annotation import (
    Annotation,
    Annotator,
    NoCode,
    Routine,
    first_with_code,
    routine_of,
)
from perftui.core.analysis.annotation_source import SourceMap, map_source
from perftui.core.analysis.events import event_tables
from perftui.core.analysis.query import Basis, Query
from perftui.core.disasm import Flow
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.source import SourceFinder
from perftui.core.view.cells import Cell, Tone
from perftui.core.view.fitting import shorten
from perftui.core.view.listing import Listing
from perftui.core.view.listing_outline import outline
from perftui.core.view.listing_style import AnnotateOptions, ListingStyle, Mode
from perftui.core.view.listing_text import dump_lines, share_line
from perftui.widgets.caption import Caption
from perftui.widgets.keys import key
from perftui.widgets.listing_view import ListingView
lazy from perftui.core.view.listing_syntax import lexer_for

_LONGEST_FILE_NAME = 100


class _Visit(NamedTuple):
    """A place that Esc returns to."""

    listing: Listing
    row: int


class AnnotateScreen(ResultScreen):
    """Opens on the hottest line of a row of Profile.functions. Its source follows in the background.

    If `inlined` is a function that is inlined into that one, it opens on that function's hottest line.
    With an `address`, it opens there.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape,left", "back", "Go back", footer="Back"),
        key("q", "leave", "Leave the annotation"),
        key(
            "enter,right", "follow", "Follow the jump or call, or show a line's instructions", footer="Follow"
        ),
        key("H", "hottest", "Go to the hottest line"),
        key("tab", "next_hot(1)", "Go to the next line by cost", footer="Next hot"),
        key("shift+tab", "next_hot(-1)", "Go to the previous line by cost"),
        key("greater_than_sign", "next_function(1)", "Annotate the next function by cost"),
        key("less_than_sign", "next_function(-1)", "Annotate the previous function by cost"),
        key("e", "next_event", "Annotate for the next event"),
        key("slash", "search(1)", "Search forward"),
        key("question_mark", "search(-1)", "Search backward"),
        key("n", "search_again(1)", "Search again"),
        key("N", "search_again(-1)", "Search again, the other way"),
        *STYLE_KEYS,
    ]

    def __init__(
        self,
        profile: Profile,
        query: Query,
        function: int,
        options: AnnotateOptions,
        inlined: int | None = None,
        address: int | None = None,
    ) -> None:
        super().__init__()
        self.view = ListingView()
        self.notice = Caption(id="notice", classes="folding")
        self._title_line, self._share_line = Caption(id="title"), Caption()
        self._profile, self._query, self._function, self._options = profile, query, function, options
        self._inlined, self._address = inlined, address
        self._finder = SourceFinder(options.source)
        self._history: list[_Visit] = []
        self._sought, self._direction = "", 1

    @cached_property
    def _annotator(self) -> Annotator:
        return Annotator(self._profile, self._query)

    @property
    def listing(self) -> Listing:
        """`check_action` holds keys back until there is one."""
        assert self.view.listing
        return self.view.listing

    def compose(self) -> ComposeResult:
        yield from (
            self._title_line,
            self._share_line,
            self.view,
            self.notice,
            self.status,
            Footer(compact=True, show_command_palette=False),
        )

    def on_mount(self) -> None:
        self.notice.display = False
        self._title_line.show(Cell(self._profile.functions.name[self._function]))
        self._open(lambda: routine_of(self._profile, self._function))

    def on_resize(self) -> None:
        if self.view.listing:
            self._show_headings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.view.listing is not None or action in ("back", "leave", "help")

    def dump(self) -> tuple[str, Iterable[str]]:
        name = re.sub(r"^\.|[^\w.@]+", "_", self.listing.annotation.routine.symbol.name, flags=re.ASCII)
        return f"{name[:_LONGEST_FILE_NAME]}.annotation", dump_lines(self.listing)

    def describe_cursor(self) -> Iterable[Cell]:
        if listing := self.view.listing:
            yield Cell(f"{listing.outline.mode.capitalize()}  ", Tone.DIM)
            yield Cell(listing.describe(self.view.cursor))

    def _open(self, find: Callable[[], Routine], target: int | None = None) -> None:
        """Annotates a function in the background. `target` is where a followed jump or call leads."""

        def annotate(progress: Progress) -> Annotation | NoCode:
            try:
                return self._annotator.annotate(find(), self._options.syntax)
            except NoCode as refusal:
                return refusal

        def show(result: Annotation | NoCode) -> None:
            if isinstance(result, NoCode):
                self._refuse(str(result))
                return
            if target is not None:
                self._remember()
            listing = Listing(result, None, (self.view.listing or self._options).style)
            number = None
            if target is not None:
                number = result.instruction_at(target) or None  # a function's start says nothing
            elif self._address is not None and self.view.listing is None:
                number = result.instruction_at(self._address)
            elif self._inlined is not None and self.view.listing is None:
                number = result.costliest_of(self._inlined)
            self._show(
                listing, listing.hottest_row if number is None else int(listing.outline.row_of[number])
            )

        self.compute(annotate, show)

    def _refuse(self, message: str) -> None:
        below = self.app.screen_stack[-2]
        if self.view.listing is None and self.is_active and isinstance(below, ResultScreen):
            self.action_leave()
            below.say(message)
        else:
            self.say(message)

    def _show(self, listing: Listing, row: int) -> None:
        is_new = self.view.listing is None or self.listing.annotation is not listing.annotation
        self.view.show(listing, row)
        self._show_headings()
        if is_new:
            self.refresh_bindings()
        if is_new and listing.source is None:
            self.call_after_refresh(self._fetch_source, listing.annotation)

    def _show_headings(self) -> None:
        listing = self.listing
        dso = f"  {listing.annotation.binary.name}"
        name = shorten(listing.annotation.routine.symbol.name, max(self.size.width - len(dso), 20))
        self._title_line.show(Cell(name), Cell(dso, Tone.DIM))
        self._share_line.show(Cell(share_line(listing), Tone.DIM))
        self.notice.show(Cell(". ".join(listing.notices.values()), Tone.WARM), is_prose=True)
        self.notice.display = bool(listing.notices)

    def _fetch_source(self, annotation: Annotation) -> None:
        def fetch(progress: Progress) -> SourceMap:
            source = map_source(annotation, self._finder)
            for mode in Mode:  # these are cached, so that no key has to wait for them
                outline(len(annotation.instructions), source, mode)
            for path, file in source.files.items():
                if file.lines:
                    lexer_for(path)
            return source

        def show(source: SourceMap) -> None:
            if self.listing.annotation is annotation:
                listing = Listing(annotation, source, self.listing.style)
                is_on_hottest = self.view.cursor == self.listing.hottest_row
                self._show(listing, listing.hottest_row if is_on_hottest else self._row_in(listing))

        self.compute(fetch, show, group="source")

    def _row_in(self, listing: Listing) -> int:
        """The cursor's row in another listing of the same function."""
        if listing.outline is self.listing.outline:
            return self.view.cursor
        return int(listing.outline.row_of[self.listing.instruction_near(self.view.cursor)])

    def _set_style(self, style: ListingStyle) -> None:
        listing = Listing(self.listing.annotation, self.listing.source, style)
        self._show(listing, self._row_in(listing))

    def _remember(self) -> None:
        self._history.append(_Visit(self.listing, self.view.cursor))

    def action_restyle(self, change: str) -> None:
        if reason := why_no_effect(self.listing, change):
            self.say(reason)
        else:
            self._set_style(restyled(self.listing, change))

    def action_back(self) -> None:
        if not self._history:
            self.action_leave()
            return
        before, row = self._history.pop()
        style = replace(self.listing.style, mode=before.style.mode)
        is_same = before.annotation is self.listing.annotation
        listing = Listing(before.annotation, self.listing.source if is_same else before.source, style)
        if listing.source is not before.source:
            row = int(listing.outline.row_of[before.instruction_near(row)])
        self._show(listing, row)

    def action_leave(self) -> None:
        if len(self.app.screen_stack) > 2:
            self.app.pop_screen()
        else:
            self.app.exit()

    def on_listing_view_activated(self) -> None:
        self.action_follow()

    def action_follow(self) -> None:
        listing, cursor = self.listing, self.view.cursor
        annotation = listing.annotation
        number = listing.instruction_near(cursor)
        instruction = annotation.instructions[number]
        if listing.outline.mode is Mode.SOURCE:
            self._remember()
            self._set_style(replace(listing.style, mode=Mode.MIXED))
        elif listing.outline.row_of[number] != cursor or instruction.flow not in (Flow.JUMP, Flow.CALL):
            self.say("Enter follows a jump or a call")
        elif instruction.target is None:
            self.say("The target is not known until the program runs")
        elif (local := annotation.instruction_at(instruction.target)) is not None:
            self._remember()
            self.view.go_to(int(listing.outline.row_of[local]))
        elif symbol := annotation.symbols.get(instruction.target):
            self._open(lambda: Routine(annotation.routine.binary, symbol), instruction.target)
        else:
            self.say(f"No symbol holds {instruction.target:#x}")

    def action_hottest(self) -> None:
        self._go_to_hot(0)

    def action_next_hot(self, step: int) -> None:
        rows = self.listing.figures.hot_rows()
        self._go_to_hot(rows.index(self.view.cursor) + step if self.view.cursor in rows else 0)

    def _go_to_hot(self, rank: int) -> None:
        if rows := self.listing.figures.hot_rows():
            self.view.go_to(rows[rank % len(rows)])
        else:
            self.say("No sample fell in this function")

    def action_next_function(self, step: int) -> None:
        profile, shown = self._profile, self.listing.annotation.routine

        def find() -> Routine:
            ranking = list(self._annotator.own_shares())[::step]
            table = profile.functions
            places = [(table.binary[row], table.start[row]) for row in ranking]
            place = (shown.binary, shown.symbol.start)
            if others := ranking[places.index(place) + 1 if place in places else 0 :]:
                return routine_of(profile, first_with_code(profile, others))
            raise NoCode(f"No function costs {'less' if step > 0 else 'more'}")

        self._open(find)

    def action_next_event(self) -> None:
        events = self._query.events
        tables = event_tables(self._profile, None if len(events) > 1 else False)
        if len(tables) < 2 or events not in tables:
            self.say("The recording has no other event")
            return
        events = tables[(tables.index(events) + 1) % len(tables)]
        basis = self._query.basis if self._profile.events[events[0]].has_branches else Basis.SAMPLES
        self._query = replace(self._query, events=events, basis=basis)
        del self._annotator
        self._history.clear()
        routine = self.listing.annotation.routine
        self._open(lambda: routine)

    def action_search(self, direction: int) -> None:
        def search(text: str) -> None:
            self._sought, self._direction = text.strip() or self._sought, direction
            self.action_search_again(1)

        self.ask("Search:" if direction > 0 else "Search backward:", search)

    def action_search_again(self, turn: int) -> None:
        matches = self.listing.matches(self._sought, self.view.cursor, self._direction * turn)
        if not self._sought:
            self.say("Press / to search")
        elif (row := next(matches, None)) is None:
            self.say(f"Not found: {self._sought}")
        else:
            self.view.go_to(row)
