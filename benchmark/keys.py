"""How long perftui's screen takes to answer keys. To time another key, add a Step to a Tour."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmark.process import Failed
from benchmark.terminal import FIGURE, Terminal, in_terminal

UP, DOWN, PAGE_DOWN, HOME, ENTER, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[6~", "\x1b[H", "\r", "\x1b"
F2, F3, F4, F5, F6 = "\x1bOQ", "\x1bOR", "\x1bOS", "\x1b[15~", "\x1b[17~"
REPAINT, RECOMPUTE = 0.05, 0.3  # the two targets, in seconds
PATIENCE = 60


@dataclass(frozen=True, slots=True)
class Step:
    """Ends when `until` is painted. Without it, at the last paint before the screen goes quiet."""

    label: str
    keys: str
    limit: float
    until: str = ""  # a regular expression
    before: Sequence[str] = ()  # keys that are not timed, each given time to take effect


@dataclass(frozen=True, slots=True)
class Tour:
    name: str
    arguments: str
    steps: Sequence[Step]


_REPORT_STEPS = (
    Step("down", DOWN, REPAINT, FIGURE),
    Step("page down", PAGE_DOWN, REPAINT, FIGURE),
    Step("open a row", ENTER, REPAINT, FIGURE, before=[HOME]),
    Step("zoom to a shared object", "d", RECOMPUTE, before=[ENTER]),
    Step("undo the zoom", ESCAPE, RECOMPUTE),
    Step("order by Self", "o", RECOMPUTE),
    Step("callee order", "r", RECOMPUTE),
    Step("focus", "f", RECOMPUTE),
    Step("hide", "x", RECOMPUTE, before=[ESCAPE]),
    Step("merge", "m", RECOMPUTE, before=[ESCAPE]),
    Step("collapse recursion", "R", RECOMPUTE, before=[ESCAPE]),
    Step("top-down tree", F3, RECOMPUTE, before=[ESCAPE]),
    Step("bottom-up tree", F4, RECOMPUTE),
    Step("flame graph", F5, RECOMPUTE),
    Step("move in the flame graph", UP, REPAINT, r"\w", before=[DOWN]),
    Step("hierarchy", F6, RECOMPUTE),
    Step("timeline", "T", RECOMPUTE, before=[F2]),
    Step("select a time range", ENTER, RECOMPUTE, before=[" ...."]),
    Step("move while every tree opens", "E" + DOWN, RECOMPUTE, FIGURE, before=[ESCAPE, "T", HOME]),
)

TOURS = (
    Tour("keys-stacks", "report -i stacks.data", _REPORT_STEPS),
    Tour("keys-build", "report -i build.data", _REPORT_STEPS),
    Tour(
        "keys-annotate",
        "report -i flat.data -S _PyEval_EvalFrameDefault",
        [Step("annotate", "a", RECOMPUTE, "%r[a-ds]"), Step("down", DOWN, REPAINT, r"\w")],
    ),
)
SCALE_TOURS = (Tour("keys-samples", "report -i samples.data", _REPORT_STEPS[:4]),)


def time_tour(tour: Tour, command: Sequence[str]) -> Iterator[tuple[Step, float | Failed]]:
    """A failure also fails the steps after it, which would start from the wrong screen."""
    steps = list(tour.steps)
    try:
        with in_terminal(command) as terminal:
            terminal.wait_for_rows()
            while steps:
                seconds = _time_step(terminal, steps[0])
                yield steps.pop(0), seconds
    except Failed as failure:
        yield from ((step, failure) for step in steps)


def _time_step(terminal: Terminal, step: Step) -> float:
    terminal.settle()
    for keys in step.before:
        terminal.press(keys)
        terminal.settle()
    sent = terminal.press(step.keys)
    terminal.wait_for(step.until or r"\S", PATIENCE)
    return (time.perf_counter() if step.until else terminal.settle()) - sent
