"""The screen that shows while recordings load."""

from collections.abc import Sequence
from typing import Any

from textual.app import ComposeResult
from textual.containers import ItemGrid
from textual.screen import Screen
from textual.widgets import Label

from perftui.app.background import Job
from perftui.core.printable import printable
from perftui.widgets.progress_bars import ProgressBars


class LoadingScreen(Screen[None]):
    DEFAULT_CSS = """
    LoadingScreen { align: center middle; }
    LoadingScreen ItemGrid { width: 100%; height: auto; grid-gutter: 1 2; align-horizontal: center; }
    LoadingScreen > Label { width: 100%; text-align: center; color: $text-muted; }
    """

    def __init__(self, loads: Sequence[tuple[str, Job[Any]]]) -> None:
        super().__init__()
        self._bars = [(ProgressBars(printable(title)), job) for title, job in loads]

    def compose(self) -> ComposeResult:
        yield ItemGrid(*(bars for bars, _ in self._bars), min_column_width=36, max_column_width=72)
        yield Label("q cancels")

    def on_mount(self) -> None:
        self.set_interval(0.05, self._show_progress)

    def _show_progress(self) -> None:
        for bars, job in self._bars:
            bars.show(job.amounts)
