"""Output for --stdio: lines on standard output, warnings and progress bars on standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched

lazy from rich import console as rich_console
lazy from rich import progress as rich_progress

from perftui.core.profile import Profile
from perftui.core.progress import Phase, Progress, no_progress


def print_lines(lines: Iterable[str]) -> None:
    for batch in batched(lines, 1024, strict=False):
        sys.stdout.write("\n".join(batch) + "\n")


def print_notices(profile: Profile) -> None:
    for notice in profile.recording.notices:
        print(f"perftui: {profile.recording.path}: {notice}", file=sys.stderr)


@contextmanager
def progress_bars(quiet: bool = False) -> Iterator[Progress]:
    """The loading screen's two bars, if standard error is a terminal. They vanish afterwards."""
    if quiet or not sys.stderr.isatty():
        yield no_progress
        return
    columns = "{task.description}", rich_progress.BarColumn(), rich_progress.TaskProgressColumn()
    console = rich_console.Console(stderr=True)
    bars = rich_progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    tasks = {phase: bars.add_task(phase.value, total=1) for phase in Phase}
    with bars:
        yield lambda phase, done, total: bars.update(tasks[phase], completed=done, total=total or done + 1)
