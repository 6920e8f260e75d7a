"""Hands the terminal to the screens, and takes it back."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

lazy from textual.screen import Screen

from perftui.app.background import Job
from perftui.core.progress import Progress
lazy from perftui.app.screens.application import PerftuiApp


def browse[T](
    loads: Sequence[tuple[str, Callable[[Progress], T]]],
    first_screen: Callable[[list[T]], Screen[Any]],
) -> int:
    """Runs the loads side by side behind their titled progress bars, then shows the screen for their results."""
    # Textual waits this many milliseconds to tell Esc from the start of another key.
    os.environ.setdefault("ESCDELAY", "25")
    with _terminal_streams():
        app = PerftuiApp([(title, Job(work)) for title, work in loads], first_screen)
        app.run()
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    if app.failure:
        raise app.failure
    return app.return_code or 0


@contextmanager
def _terminal_streams() -> Iterator[None]:
    """Textual reads keys from descriptor 0 and draws on 2, either of which the shell may have redirected."""
    if not os.isatty(0):
        sys.stdin = open(os.dup(0))  # noqa: SIM115 (it may hold the recording, for as long as we run)
        os.dup2(os.open(os.ttyname(1), os.O_RDONLY), 0)
    errors = os.dup(2)
    os.dup2(1, 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(errors, 2)
        os.close(errors)
