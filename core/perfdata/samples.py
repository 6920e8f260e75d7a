"""Turns a window's SAMPLE records into the samples that count."""

from dataclasses import dataclass

import numpy as np

from perftui.core._intern import Interner
from perftui.core.arrays import I32, I64, U64, spans
from perftui.core.perfdata import records
from perftui.core.perfdata._samples import BadSample, Batch
from perftui.core.perfdata.attrs import Attr, BranchFilter, Field, ReadFormat
from perftui.core.perfdata.cursor import NATIVE
from perftui.core.perfdata.layout import Layout
from perftui.core.perfdata.stream import Window

# What the compiled decoder needs to know about an event. Places and sizes are in bytes, and 0 if absent.
SHAPE = np.dtype(
    [
        ("period", np.int64),  # of a sample that has none
        ("ip_at", np.int32),
        ("tid_at", np.int32),
        ("time_at", np.int32),
        ("cpu_at", np.int32),
        ("period_at", np.int32),
        ("fixed_size", np.int32),  # where the parts of varying length start
        ("read_size", np.int32),  # of the counter values, but for those of a group's members
        ("read_stride", np.int32),  # of each member's
        ("has_chain", np.int32),
        ("has_raw", np.int32),
        ("branches_size", np.int32),  # before the first entry
        ("branch_stride", np.int32),  # what each entry adds
        ("registers_size", np.int32),
        ("has_dump", np.int32),
        ("has_lbr_stack", np.int32),
        ("depth_limit", np.int32),  # the most frames that the kernel puts in a chain
    ],
    align=True,
)
_FIXED_FIELDS = (
    *(Field.IDENTIFIER, Field.IP, Field.TID, Field.TIME, Field.ADDR),
    *(Field.ID, Field.STREAM_ID, Field.CPU, Field.PERIOD),
)
_TIMES = ReadFormat.TOTAL_TIME_ENABLED | ReadFormat.TOTAL_TIME_RUNNING
_GUEST_MODES = (records.CPUMODE_GUEST_KERNEL, records.CPUMODE_GUEST_USER)


@dataclass(frozen=True, slots=True)
class Decoded:
    batch: Batch
    event: I32
    recorded_event: I32  # differs for a counter whose value another event's sample carried
    period: I64
    moment: I64  # comparable with that of a change

    def take(self, rows: I64) -> Decoded:
        return Decoded(
            self.batch.take(rows),
            self.event[rows],
            self.recorded_event[rows],
            self.period[rows],
            self.moment[rows],
        )


class SampleDecoder:
    """Takes the windows of a recording in their order."""

    def __init__(self, layout: Layout) -> None:
        self.guest_samples = 0
        self.strays = 0  # samples whose id no event has
        self._layout = layout
        self._shapes = np.array([_shape(attr) for attr in layout.attrs], SHAPE)
        self._counters = _Counters(layout) if any(a.has_counter_values for a in layout.attrs) else None

    def decode(self, window: Window) -> Decoded:
        positions, events = window.samples, self._layout.events_of_samples(window, window.samples)
        if len(self._layout.attrs) > 1 and (is_stray := events < 0).any():
            self.strays += int(is_stray.sum())
            positions, events = positions[~is_stray], events[~is_stray]
        batch = self._batch(window, positions, events)
        shown_events, periods = events, batch.period
        if self._counters:
            rows, shown_events, periods = self._counters.expand(window, positions, events, batch)
            positions, events = positions[rows], events[rows]
        if any(window.cpumodes >> mode & 1 for mode in _GUEST_MODES):
            keep = ~np.isin(window.misc(positions) & records.CPUMODE_MASK, _GUEST_MODES)
            self.guest_samples += int((~keep).sum())
            positions, events, shown_events, periods = (
                positions[keep],
                events[keep],
                shown_events[keep],
                periods[keep],
            )
        if positions is not window.samples:
            batch = self._batch(window, positions, events)
        moments = batch.time if self._layout.is_timed else positions.astype(np.int64) + window.rank
        return Decoded(batch, shown_events, events, periods, moments)

    def _batch(self, window: Window, positions: I32, events: I32) -> Batch:
        try:
            return Batch(window.data, positions, events, self._shapes, window.extent.order != NATIVE)
        except BadSample as error:
            raise window.damage(error.args[0], "a sample's fields do not fit in its record") from None


class _Counters:
    """A sample that carries counter values stands for one sample of each counter that moved."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        shapes = np.array([_shape(attr) for attr in layout.attrs], SHAPE)
        self._counts_at, self._stride = shapes["fixed_size"], shapes["read_stride"]
        self._value_at = shapes["fixed_size"] + shapes["read_size"] * (self._stride > 0)
        self._id_after = np.array([_id_after_value(attr.read_format) for attr in layout.attrs])
        self._has_values = np.array([attr.has_counter_values for attr in layout.attrs])
        self._is_per_thread = np.array(["inherit" in attr.switches for attr in layout.attrs])
        self._counters = Interner()
        self._latest = np.zeros(0, np.uint64)

    def expand(self, window: Window, positions: I32, events: I32, batch: Batch) -> tuple[I64, I32, I64]:
        """For each resulting sample: the row of its record, its event and its period."""
        counts = np.ones(len(positions), np.int64)
        is_group = self._has_values[events] & (self._stride[events] > 0)
        counts[is_group] = window.numbers(np.int64, (positions + self._counts_at[events])[is_group])
        rows = np.repeat(np.arange(len(positions)), counts)
        members = np.arange(len(rows)) - spans(counts)[rows]
        shown, periods = events[rows], batch.period[rows]
        read = self._has_values[shown]
        owners = shown[read]
        values_at = positions[rows[read]] + self._value_at[owners] + members[read] * self._stride[owners]
        ids = window.numbers(np.uint64, values_at + self._id_after[owners])
        threads = np.where(self._is_per_thread[owners], batch.tid[rows[read]], np.int32(0))
        periods[read] = self._growth(
            self._counters.intern(threads, ids), window.numbers(np.uint64, values_at)
        )
        shown[read] = self._layout.events_of_ids(ids)
        keep = ~read | ((periods > 0) & (shown >= 0))
        return rows[keep], shown[keep], periods[keep]

    def _growth(self, counters: I32, values: U64) -> I64:
        if len(self._counters) > len(self._latest):
            self._latest = np.pad(self._latest, (0, len(self._counters)))
        order = np.argsort(counters, kind="stable")
        counters, values = counters[order], values[order]
        before = np.where(np.diff(counters, prepend=-1), self._latest[counters], np.roll(values, 1))
        is_last = np.diff(counters, append=-1) != 0
        self._latest[counters[is_last]] = values[is_last]
        growth = np.empty(len(order), np.int64)
        # A value that falls belongs to a new counter: a thread has taken over another's number.
        growth[order] = np.where(values >= before, values - before, values)
        return growth


def _id_after_value(read_format: ReadFormat) -> int:
    return 8 if ReadFormat.GROUP in read_format else 8 + 8 * (read_format & _TIMES).bit_count()


def field_places(attr: Attr) -> dict[Field, int]:
    """Where the fields of fixed size start in the event's samples."""
    present = [field for field in _FIXED_FIELDS if field in attr.fields]
    return {field: records.HEADER_SIZE + 8 * index for index, field in enumerate(present)}


def _shape(attr: Attr) -> tuple[int, ...]:
    places = field_places(attr)
    read_size = 8 + 8 * (attr.read_format & _TIMES).bit_count()
    extras = 8 * (attr.read_format & (ReadFormat.ID | ReadFormat.LOST)).bit_count()
    reads = (read_size, 8 + extras) if ReadFormat.GROUP in attr.read_format else (read_size + extras, 0)
    return (
        min(attr.period, 1 << 62),
        *(places.get(field, 0) for field in (Field.IP, Field.TID, Field.TIME, Field.CPU, Field.PERIOD)),
        records.HEADER_SIZE + 8 * len(places),
        *(reads if Field.READ in attr.fields else (0, 0)),
        Field.CALLCHAIN in attr.fields,
        Field.RAW in attr.fields,
        (16 if BranchFilter.HW_INDEX in attr.branch_filter else 8) * (Field.BRANCH_STACK in attr.fields),
        32 if BranchFilter.COUNTERS in attr.branch_filter else 24,
        (8 + 8 * attr.user_registers.bit_count()) * (Field.REGS_USER in attr.fields),
        Field.STACK_USER in attr.fields,
        attr.has_lbr_stacks,
        attr.depth_limit,
    )
