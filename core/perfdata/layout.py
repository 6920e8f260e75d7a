"""Which event a record belongs to, and where that puts its fields."""

from collections.abc import Sequence

import numpy as np

from perftui.core.arrays import I32, I64, U64, Flags
from perftui.core.perfdata.attrs import Attr, Field
from perftui.core.perfdata.records import HEADER_SIZE
from perftui.core.perfdata.stream import Window

_BEFORE_ID = Field.IP | Field.TID | Field.TIME | Field.ADDR
_AFTER_TIME = Field.ID | Field.STREAM_ID | Field.CPU | Field.IDENTIFIER
_TRAILER = Field.TID | Field.TIME | _AFTER_TIME


class Layout:
    """Records other than samples end in a *trailer*, which repeats some of a sample's fields."""

    def __init__(self, attrs: Sequence[Attr]) -> None:
        self.attrs = attrs
        # Id 0 marks the records that perf made up, in the first event's layout.
        owners = {number: event for event, attr in enumerate(attrs) for number in attr.ids} | {0: 0}
        self._ids = np.array(sorted(owners), np.uint64)
        self._owners = np.array([owners[number] for number in sorted(owners)], np.int32)
        self._id_at, self._id_from_end = _id_places(attrs[0]) if len(attrs) > 1 else (0, 0)
        self._trailer_size = np.array([_trailer_bytes(attr, _TRAILER) for attr in attrs], np.int32)
        self._tid_from_end = np.array([_from_end(attr, Field.TID, _TRAILER) for attr in attrs], np.int32)
        self._time_from_end = np.array(
            [_from_end(attr, Field.TIME, Field.TIME | _AFTER_TIME) for attr in attrs], np.int32
        )
        # Without a time on every record, only their order in the file says what came first.
        self.is_timed = bool(self._time_from_end.all())
        self.is_ambiguous = len(attrs) > 1 and not self._id_at

    def events_of_ids(self, ids: U64) -> I32:
        """-1 for an id that no event has."""
        if len(self.attrs) == 1:
            return np.zeros(len(ids), np.int32)
        rows = np.searchsorted(self._ids, ids, side="right") - 1
        return np.where(self._ids[rows] == ids, self._owners[rows], np.int32(-1))

    def events_of_samples(self, window: Window, positions: I32) -> I32:
        if not self._id_at:
            return np.zeros(len(positions), np.int32)
        window.require(positions, self._id_at + 8)
        return self.events_of_ids(window.numbers(np.uint64, positions + self._id_at))

    def trailers(self, window: Window, positions: I32, body_size: int) -> Trailers:
        """For records that have at least `body_size` bytes before the trailer."""
        ends = window.ends(positions)
        events = np.zeros(len(positions), np.int32)
        if self._id_from_end:
            window.require(positions, HEADER_SIZE + self._id_from_end)
            events = np.maximum(self.events_of_ids(window.numbers(np.uint64, ends - self._id_from_end)), 0)
        # Some recorders leave the trailer off the records that they make up.
        is_whole = ends - positions >= body_size + self._trailer_size[events]
        window.require(positions, body_size)
        return Trailers(self, window, positions, ends, events, is_whole)


class Trailers:
    def __init__(
        self, layout: Layout, window: Window, positions: I32, ends: I32, events: I32, is_whole: Flags
    ) -> None:
        self.events = events
        self.moments: I64 = positions.astype(np.int64) + window.rank
        if layout.is_timed:
            times = window.numbers(
                np.int64, np.where(is_whole, ends - layout._time_from_end[events], positions)
            )
            self.moments = np.maximum(times * is_whole, 0)
        tid_from_end = layout._tid_from_end[events] * is_whole
        tids = window.numbers(np.int32, np.where(tid_from_end, ends - tid_from_end + 4, positions))
        self.tids: I32 = np.where(tid_from_end, tids, np.int32(-1))


def _id_places(attr: Attr) -> tuple[int, int]:
    """How far the id is from the start of a sample, and from the end of another record. 0 if absent."""
    if Field.IDENTIFIER in attr.fields:
        return HEADER_SIZE, _trailer_bytes(attr, Field.IDENTIFIER)
    if Field.ID in attr.fields:
        return HEADER_SIZE + 8 * (attr.fields & _BEFORE_ID).bit_count(), _trailer_bytes(attr, _AFTER_TIME)
    return 0, 0


def _trailer_bytes(attr: Attr, fields: Field) -> int:
    return 8 * (attr.fields & fields).bit_count() if "sample_id_all" in attr.switches else 0


def _from_end(attr: Attr, field: Field, from_there_on: Field) -> int:
    return _trailer_bytes(attr, from_there_on) if field in attr.fields else 0
