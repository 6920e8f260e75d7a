"""Two passes over a recording: the first learns who ran where, and the second reads the samples."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager

import numpy as np

from perftui.core.arrays import I64
from perftui.core.binary import Binary, BinaryKind, BinaryRef
from perftui.core.load import chains, notices
from perftui.core.load.naming import name_frames
from perftui.core.load.options import LoadOptions
from perftui.core.load.tables import BranchTables, SampleTables, contexts
from perftui.core.machine.memory import EITHER_MODE, Memory, Places
from perftui.core.machine.threads import ThreadTable
from perftui.core.perfdata import features, limits, summary
from perftui.core.perfdata.events import events
from perftui.core.perfdata.features import Feature
from perftui.core.perfdata.reader import Reader, open_recording
from perftui.core.perfdata.records import Record
from perftui.core.perfdata.samples import SampleDecoder
from perftui.core.perfdata.stream import Window
from perftui.core.perfdata.survey import Survey
from perftui.core.printable import printable
from perftui.core.profile import Profile, Recording, StackSource
from perftui.core.progress import Phase, Progress, no_progress
lazy from perftui.core.symbols.binaries import Binaries

_DEFAULTS = LoadOptions()
_NOWHERE = BinaryRef(BinaryKind.UNMAPPED, "[unknown]")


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
        builder = _Builder(reader, survey, options)
        for window in _windows(reader, progress):
            if len(window.samples):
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


def _windows(reader: Reader, progress: Progress) -> Iterator[Window]:
    """Each pass counts for half of a byte."""
    for window in reader.windows():
        progress(Phase.PROCESSING, reader.done // 2, reader.size)
        yield window


class _Builder:
    def __init__(self, reader: Reader, survey: Survey, options: LoadOptions) -> None:
        header = reader.header
        self._reader, self._survey, self._max_stack = reader, survey, options.max_stack
        self._events = events(header, survey.lost_by_event)
        self._binaries = Binaries(summary.host(header, survey.times), options.search)
        self._opened: dict[int, Binary] = {}
        changes = survey.changes.finish()
        build_ids = [*(header.features.read(Feature.BUILD_ID, features.build_ids) or ()), *header.build_ids]
        self._memory = Memory(changes, build_ids, self._binaries.code_loads)
        if survey.has_kernel_samples:
            self._prefetch([n for n, ref in enumerate(self._memory.refs) if ref.kind is BinaryKind.KERNEL])
        self._threads = ThreadTable(changes)
        self._decoder = SampleDecoder(reader.layout)
        self._tables = SampleTables(survey.sample_count)
        self._chains = None
        if options.stacks and any(event.stack_source is not StackSource.NONE for event in self._events):
            self._chains = chains.ChainReader(header, self._memory, self._binary, survey.deferred.finish())
        self._branches = None
        if options.branches and any(event.has_branches for event in self._events):
            self._branches = BranchTables(self._tables.frames, survey.sample_count)

    def add(self, window: Window) -> None:
        samples = self._decoder.decode(window)
        batch = samples.batch
        if len(self._tables) + len(samples.event) > limits.SAMPLES:
            raise window.extent.source.error(f"is over the limit of {limits.SAMPLES:,} samples")
        views = self._memory.views(batch.pid, samples.moment)
        found = (
            self._chains.read(window, samples, views) if self._chains else chains.sampled_addresses(samples)
        )
        if self._max_stack is not None:
            found = chains.innermost(found, max(1, self._max_stack))
        threads = self._threads.rows(batch.pid, batch.tid, samples.moment)
        places = self._memory.locate(views, found.starts, found.addresses, found.kinds)
        self._tables.add_weights(batch.time, samples.period)
        self._tables.add_traces(
            found.starts, places, contexts(threads, samples.event, batch.cpu, found.flaws)
        )
        if self._branches:
            starts, ends, flags = batch.branches()
            kinds = np.full(len(ends), EITHER_MODE << 1, np.uint8)
            self._branches.add(starts, self._memory.locate(views, 2 * starts, ends, kinds), flags)
        self._prefetch(self._memory.newly_hit())

    def finish(self, path: str) -> Profile:
        samples, traces, stacks = self._tables.finish()
        frames, functions, binaries = name_frames(Places(*self._tables.frames.pairs()), self._binary)
        return Profile(
            self._recording(path, samples.time),
            self._events,
            samples,
            traces,
            self._threads.finish(),
            stacks,
            frames,
            functions,
            binaries,
            has_stacks=self._chains is not None,
            branch_stacks=self._branches.finish() if self._branches else None,
        )

    def _recording(self, path: str, times: I64) -> Recording:
        header, survey = self._reader.header, self._survey
        extremes = [int(times.min()), int(times.max())] if len(times) else []
        return Recording(
            path,
            summary.host(header, [*survey.times, *filter(None, extremes)]),
            summary.header_lines(header, self._events),
            frozendict(+survey.counts),
            sum(survey.lost_by_event),
            survey.counts[Record.THROTTLE.name],
            [*notices.header_notices(header), *notices.record_notices(self._reader, survey, self._decoder)],
        )

    def _binary(self, number: int) -> Binary:
        if number not in self._opened:
            self._opened[number] = self._binaries.open(self._memory.refs[number] if number >= 0 else _NOWHERE)
        return self._opened[number]

    def _prefetch(self, numbers: list[int]) -> None:
        for number in numbers:
            if number not in self._opened:
                self._binaries.prefetch(self._binary(number))
