"""What every screen of results has: a status line, background work, prompts, help and a dump."""

import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import ActiveBinding, Binding, BindingType
from textual.dom import DOMNode
from textual.screen import Screen

from perftui.app.background import Job
from perftui.app.files import write_first_free
from perftui.app.screens.page import Page
from perftui.app.screens.prompt import Prompt
from perftui.core.errors import PerftuiError
from perftui.core.printable import printable
from perftui.core.progress import Progress
from perftui.core.view.cells import Cell, Tone
from perftui.widgets.caption import Caption
from perftui.widgets.keys import key

_PATIENCE = 0.04  # seconds of work before the status line shows its progress
_BAR = 20
_KEY_WIDTH = 10


class ResultScreen(Screen[None], inherit_bindings=False):
    """Subclasses put `self.status` in their layout."""

    DEFAULT_CSS = """
    ResultScreen #title { background: $panel; }
    ResultScreen #status { background: $surface; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("P", "dump", "Write the view to a file", footer="Dump"),
        key("question_mark,h,f1", "help", "Show the keys", footer="Help"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.status = Caption(id="status", classes="folding")
        self._has_message = False

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """Quit and help first, where a narrow footer does not cut them off."""
        bindings = super().active_bindings
        return dict(sorted(bindings.items(), key=lambda item: item[1].binding.action not in ("quit", "help")))

    def dump(self) -> tuple[str, Iterable[str]]:
        """The name of the file that P writes, before its number, and the lines. They are read in the background."""
        raise NotImplementedError

    def describe_cursor(self) -> Iterable[Cell]:
        """What the status line shows when there is no message."""
        return ()

    def say(self, message: str) -> None:
        """Shows a message in the status line until the next key or click."""
        self._has_message = True
        self.status.show(Cell(printable(message), Tone.WARM), is_prose=True)

    def show_status(self) -> None:
        if not self._has_message:
            self.status.show(*self.describe_cursor())

    def forget_message(self) -> None:
        if self._has_message:
            self._has_message = False
            self.show_status()

    def on_cursor_moved(self) -> None:
        self.show_status()

    def on_descendant_focus(self) -> None:
        self.show_status()

    def ask(
        self,
        question: str,
        answered: Callable[[str], None],
        value: str = "",
        on_change: Callable[[str], None] | None = None,
    ) -> None:
        """Prompts for a value. After Esc, `on_change` gets the first value back and `answered` is not called."""

        def finish(answer: str | None) -> None:
            try:
                if answer is not None:
                    answered(answer)
                elif on_change:
                    on_change(value)
            except (PerftuiError, ArgumentTypeError) as error:
                self.say(str(error))

        self.app.push_screen(Prompt(question, value, on_change), finish)

    def compute[T](
        self,
        work: Callable[[Progress], T],
        done: Callable[[T], object],
        group: str = "view",
        *,
        failed: Callable[[], None] | None = None,
        is_quiet: bool = False,
    ) -> None:
        """Does the work in the background, in place of any earlier work of its group.

        Unless it `is_quiet`, the status line shows its progress.
        """

        async def watch() -> None:
            job = Job(work, must_tidy_up=group == "dump")
            ticker = self.set_interval(_PATIENCE, partial(self._show_progress, job), pause=is_quiet)
            try:
                result = await job.result()
            except (PerftuiError, MemoryError) as error:
                if failed:
                    failed()
                self.say(str(error) or "out of memory")
            else:
                done(result)
                self.show_status()
            finally:
                ticker.stop()

        self.run_worker(watch, group=group, exclusive=group != "dump")  # type: ignore[arg-type]

    def _show_progress[T](self, job: Job[T]) -> None:
        phase, (done, total) = next(reversed(job.amounts.items()), (None, (0, 0)))
        filled = _BAR * done // total if total else 0
        bar = Cell("━" * filled, Tone.WARM), Cell("─" * (_BAR - filled), Tone.DIM)
        if not self._has_message:
            self.status.show(Cell(f"{phase.value if phase else 'Working'} "), *bar)

    def action_dump(self) -> None:
        stem, lines = self.dump()
        self.compute(
            lambda _: os.path.abspath(write_first_free(stem, lines)),
            lambda path: self.say(f"Wrote {path}"),
            group="dump",
        )

    def action_help(self) -> None:
        """A description such as "Timeline: move later" goes under the heading Timeline."""
        sections: dict[str, dict[str, list[str]]] = {"": {}}
        for binding in self._own_bindings():
            section, _, does = binding.tooltip.rpartition(": ")
            names = sections.setdefault(section, {}).setdefault(does[0].upper() + does[1:], [])
            if (name := self.app.get_key_display(binding)) not in names:
                names.append(name)
        lines = []
        for section, keys in sections.items():
            lines += ["", section] if section else []
            lines += [f"{' '.join(names):<{_KEY_WIDTH}} {does}" for does, names in keys.items()]
        self.app.push_screen(Page("Keys", lines))

    def _own_bindings(self) -> Iterator[Binding]:
        """Those of perftui's classes, less any key that a subclass has bound again."""
        chains: list[Sequence[DOMNode]] = [*([widget] for widget in self.query("*")), (self, self.app)]
        for nodes in chains:
            owners = [owner for node in nodes for owner in type(node).__mro__]
            declared = [vars(o).get("BINDINGS", []) for o in owners if o.__module__.startswith("perftui")]
            by_key: dict[str, Binding] = {}
            for binding in Binding.make_bindings([*bindings for bindings in declared]):
                by_key.setdefault(binding.key, binding)
            yield from (binding for binding in by_key.values() if binding.tooltip)
