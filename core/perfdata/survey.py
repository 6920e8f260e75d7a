"""The first pass: everything that must be known before a sample can be understood."""

from collections import Counter

import numpy as np

from perftui.core.arrays import sum_by
from perftui.core.perfdata import limits, records
from perftui.core.perfdata.attrs import Field, ReadFormat
from perftui.core.perfdata.changes import ChangeCollector
from perftui.core.perfdata.deferred import DeferredChains
from perftui.core.perfdata.reader import Reader
from perftui.core.perfdata.records import Record, record_name
from perftui.core.perfdata.samples import field_places
from perftui.core.perfdata.stream import Window

_LAST_KNOWN_TYPE = max(Record)
_MOST_LOST = 1 << 40  # in one record; keeps sums from overflowing


class Survey:
    def __init__(self, reader: Reader) -> None:
        self._header = reader.header
        self._layout = reader.layout
        self.changes = ChangeCollector(self._layout, reader.header.extent.order)
        self.deferred = DeferredChains(self._layout)
        self.counts: Counter[str] = Counter()  # of records, by the name of their type
        self.has_kernel_samples = False
        self.has_incomplete_maps = False
        self.times: list[int] = []  # of the first and the last sample of each window
        self._time_at = np.array(
            [field_places(attr).get(Field.TIME, 0) for attr in self._layout.attrs], np.int32
        )
        self._lost_records = np.zeros(len(self._layout.attrs), np.int64)
        self._lost_samples = np.zeros(len(self._layout.attrs), np.int64)

    @property
    def sample_count(self) -> int:
        return self.counts[Record.SAMPLE.name]

    @property
    def lost_by_event(self) -> list[int]:
        """A full buffer loses records, and hardware loses samples. Since Linux 6.0, perf counts the first twice."""
        if (
            any(ReadFormat.LOST in attr.read_format for attr in self._layout.attrs)
            and self._lost_samples.any()
        ):
            return list(self._lost_samples.tolist())
        return list((self._lost_records + self._lost_samples).tolist())

    def add(self, window: Window) -> None:
        if len(window.samples):
            self._add_samples(window)
        counts = np.bincount(np.minimum(window.kinds, _LAST_KNOWN_TYPE + 1))
        kinds = set(np.flatnonzero(counts).tolist())
        for kind in kinds:
            self.counts[record_name(kind)] += int(counts[kind])
        if kinds <= {Record.FINISHED_ROUND}:
            return
        self._header.absorb(window)
        self.changes.add(window)
        self.deferred.add(window)
        self._add_losses(window)
        misc = window.misc(window.positions(Record.MMAP, Record.MMAP2))
        self.has_incomplete_maps |= bool((misc & records.MISC_MAPS_INCOMPLETE).any())

    def _add_samples(self, window: Window) -> None:
        self.counts[Record.SAMPLE.name] += len(window.samples)
        if self.sample_count > limits.SAMPLES:
            raise window.extent.source.error(f"is over the limit of {limits.SAMPLES:,} samples")
        self.has_kernel_samples |= bool(window.cpumodes >> records.CPUMODE_KERNEL & 1)
        ends = window.samples[[0, -1]]
        events = self._layout.events_of_samples(window, ends)
        time_at = self._time_at[events] * (events >= 0)
        window.require(ends, time_at + 8)
        self.times += [
            time for time in window.numbers(np.int64, (ends + time_at)[time_at > 0]).tolist() if time > 0
        ]

    def _add_losses(self, window: Window) -> None:
        count = len(self._layout.attrs)
        if len(positions := window.positions(Record.LOST)):
            window.require(positions, 24)
            events = np.maximum(self._layout.events_of_ids(window.numbers(np.uint64, positions + 8)), 0)
            self._lost_records += sum_by(
                events, window.numbers(np.int64, positions + 16).clip(0, _MOST_LOST), count
            )
        positions = window.positions(Record.LOST_SAMPLES)
        if len(positions := positions[window.misc(positions) & records.MISC_FILTERED_BY_BPF == 0]):
            events = self._layout.trailers(window, positions, 16).events
            self._lost_samples += sum_by(
                events, window.numbers(np.int64, positions + 8).clip(0, _MOST_LOST), count
            )
