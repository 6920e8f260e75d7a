"""The Processing and Resorting bars of one load."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalGroup
from textual.widgets import Label, ProgressBar

from perftui.core.progress import Phase


class ProgressBars(VerticalGroup):
    DEFAULT_CSS = """
    ProgressBars { width: 1fr; max-width: 100vw; padding: 0 1; }
    ProgressBars .name { text-style: bold; width: 100%; text-wrap: nowrap; text-overflow: ellipsis; }
    ProgressBars Horizontal { height: 1; }
    ProgressBars .phase { width: 11; }
    ProgressBars ProgressBar, ProgressBars Bar { width: 1fr; }
    ProgressBars .amount { width: 100%; color: $text-muted; text-align: right; }
    """

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title

    def compose(self) -> ComposeResult:
        yield Label(self._title, markup=False, classes="name")
        for phase in Phase:
            with Horizontal():
                yield Label(phase.value, classes="phase")
                yield ProgressBar(total=1, show_eta=False, id=phase.value)
            yield Label(" ", classes=f"amount {phase.value}")

    def show(self, amounts: Mapping[Phase, tuple[int, int]]) -> None:
        """Takes what is done and the total of each phase that has begun."""
        for phase, (done, total) in amounts.items():
            self.query_one(f"#{phase.value}", ProgressBar).update(total=total or None, progress=done)
            unit, scale = ("MB", 1e6) if phase is Phase.PROCESSING else ("entries", 1)
            whole = f" of {total / scale:,.0f}" if total else ""
            self.query_one(f".{phase.value}", Label).update(
                f"{done / scale:,.0f}{whole} {unit}", layout=False
            )
