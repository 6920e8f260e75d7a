"""Two passes over a recording: the first learns who ran where, and the second reads the samples."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager

from perftui.core.load import notices
from perftui.core.load.builder import Builder
from perftui.core.load.options import LoadOptions
from perftui.core.load.worker import JOBS_HELD, Worker
from perftui.core.perfdata import summary
from perftui.core.perfdata.events import events
from perftui.core.perfdata.reader import Reader, open_recording
from perftui.core.perfdata.stream import Window
from perftui.core.perfdata.survey import Survey
from perftui.core.printable import printable
from perftui.core.profile import Profile, Recording
from perftui.core.progress import Phase, Progress, no_progress

_DEFAULTS = LoadOptions()


def describe(path: str | os.PathLike[str], options: LoadOptions = _DEFAULTS) -> Recording:
    """What the header says. It reads no samples, so nothing is counted."""
    with _open(path, options, no_progress) as reader:
        header = reader.header
        lines = summary.header_lines(header, events(header, [0] * len(header.attrs)))
        host = summary.host(header, ())
        return Recording(
            printable(os.fspath(path)),
            host,
            lines,
            frozendict(),
            notices=list(notices.header_notices(header)),
        )


def load(
    path: str | os.PathLike[str], options: LoadOptions = _DEFAULTS, progress: Progress = no_progress
) -> Profile:
    """Reads a perf.data file, a `--threads` directory, or standard input for `-`. Raises RecordingError."""
    with _open(path, options, progress) as reader:
        survey = Survey(reader)
        for window in _windows(reader, progress):
            survey.add(window)
        with Worker() as interning, Worker() as placing:
            builder = Builder(reader, survey, options, placing, interning)
            for window in _windows(reader, progress, JOBS_HELD):
                builder.add(window)
        profile = builder.finish(printable(os.fspath(path)))
    progress(Phase.PROCESSING, reader.size, reader.size)
    return profile


def _open(
    path: str | os.PathLike[str], options: LoadOptions, progress: Progress
) -> AbstractContextManager[Reader]:
    return open_recording(
        os.fspath(path), force=options.force, on_spool=lambda done: progress(Phase.PROCESSING, done, 0)
    )


def _windows(reader: Reader, progress: Progress, kept: int = 1) -> Iterator[Window]:
    """Each pass counts for half of a byte."""
    for window in reader.windows(kept):
        progress(Phase.PROCESSING, reader.done // 2, reader.size)
        yield window
