"""The second pass: places each sample in its thread and its code, and builds the Profile."""

from functools import partial

import numpy as np

from perftui.core.arrays import I32, I64, U64
from perftui.core.binary import Binary, BinaryKind, BinaryRef
from perftui.core.load import chains, notices
from perftui.core.load.naming import name_frames
from perftui.core.load.options import LoadOptions
from perftui.core.load.tables import BranchTables, SampleTables, contexts
from perftui.core.load.worker import Worker
from perftui.core.machine.memory import EITHER_MODE, Memory, Places, Views
from perftui.core.machine.threads import ThreadTable
from perftui.core.perfdata import features, limits, summary
from perftui.core.perfdata.events import events
from perftui.core.perfdata.features import Feature
from perftui.core.perfdata.reader import Reader
from perftui.core.perfdata.records import Record
from perftui.core.perfdata.samples import Decoded, SampleDecoder
from perftui.core.perfdata.stream import Window
from perftui.core.perfdata.survey import Survey
from perftui.core.profile import Profile, Recording, StackSource
from perftui.core.symbols.binaries import Binaries

_NOWHERE = BinaryRef(BinaryKind.UNMAPPED, "[unknown]")


class Builder:
    """A window goes through three threads: the caller's decodes it, then come `placing` and `interning`."""

    def __init__(
        self, reader: Reader, survey: Survey, options: LoadOptions, placing: Worker, interning: Worker
    ) -> None:
        self._placing, self._interning = placing, interning
        self._sample_count = 0
        header = reader.header
        self._reader, self._survey, self._max_stack = reader, survey, options.max_stack
        self._events = events(header, survey.lost_by_event)
        self._binaries = Binaries(summary.host(header, survey.times), options.search)
        self._opened: dict[int, Binary] = {}
        changes = survey.changes.finish()
        build_ids = [*(header.features.read(Feature.BUILD_ID, features.build_ids) or ()), *header.build_ids]
        self._memory = Memory(changes, build_ids, self._binaries.code_loads)
        is_dwarf = options.stacks and any(event.stack_source is StackSource.DWARF for event in self._events)
        self._wants_lines = options.dwarf_lines and is_dwarf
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
        if not len(window.samples):
            # Each window takes a turn in the queue, which is what keeps its bytes valid for long enough.
            self._placing.submit(lambda: None)
            return
        samples = self._decoder.decode(window)
        batch = samples.batch
        self._sample_count += len(samples.event)
        if self._sample_count > limits.SAMPLES:
            raise window.extent.source.error(f"is over the limit of {limits.SAMPLES:,} samples")
        views = self._memory.views(batch.pid, samples.moment)
        namings = self._threads.namings(batch.tid, samples.moment)
        digests = batch.digests(
            np.stack([*views, namings, samples.event]), window.rank, self._chains is not None
        )
        self._placing.submit(partial(self._place, window, samples, views, namings, digests))

    def _place(
        self, window: Window, samples: Decoded, views: Views, namings: I32, digests: tuple[I32, U64]
    ) -> None:
        batch = samples.batch
        originals = self._tables.add_samples(batch.time, samples.period, digests)
        if len(originals):
            seen = Views(views.user[originals], views.kernel[originals])
            self._add_originals(window, samples.take(originals), seen, namings[originals])
        if self._branches:
            starts, ends, flags = batch.branches()
            kinds = np.full(len(ends), EITHER_MODE << 1, np.uint8)
            places = self._memory.locate(views, 2 * starts, ends, kinds)
            self._interning.submit(partial(self._branches.add, starts, places, flags))
        self._prefetch(self._memory.newly_hit())

    def _add_originals(self, window: Window, samples: Decoded, views: Views, namings: I32) -> None:
        batch = samples.batch
        found = (
            self._chains.read(window, samples, views) if self._chains else chains.sampled_addresses(samples)
        )
        if self._max_stack is not None:
            found = chains.innermost(found, max(1, self._max_stack))
        places = self._memory.locate(views, found.starts, found.addresses, found.kinds)
        words = contexts(
            self._threads.numbers(batch.pid, batch.tid, namings), samples.event, batch.cpu, found.flaws
        )
        self._interning.submit(partial(self._tables.add_originals, found.starts, places, words))

    def finish(self, path: str) -> Profile:
        threads, thread_rows = self._threads.finish()
        samples, traces, stacks = self._tables.finish(thread_rows)
        if samples.period.sum(dtype=np.float64) >= limits.TOTAL_PERIOD:
            raise self._reader.header.extent.source.error("has periods whose sum is over the limit of 2**62")
        frames, functions, binaries = name_frames(Places(*self._tables.frames.pairs()), self._binary)
        return Profile(
            self._recording(path, samples.time),
            self._events,
            samples,
            traces,
            threads,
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
            self._binary(number).prefetch(lines=self._wants_lines)
