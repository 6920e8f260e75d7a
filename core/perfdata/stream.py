"""Reads a file's records a window at a time, and expands the compressed ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
lazy from compression import zstd

import numpy as np

from perftui.core.arrays import I32, U8, Array, Integers
from perftui.core.errors import RecordingError
from perftui.core.perfdata import limits
from perftui.core.perfdata._scan import Split
from perftui.core.perfdata.cursor import ByteOrder, Cursor
from perftui.core.perfdata.records import HEADER_SIZE, Record
from perftui.core.perfdata.source import Source

WINDOW_SIZE = 2 << 20
_LARGEST_RECORD = 1 << 16
_COMPRESSED = Record.COMPRESSED, Record.COMPRESSED2


@dataclass(frozen=True, slots=True)
class Extent:
    """The part of a file that holds records."""

    source: Source
    order: ByteOrder
    start: int
    promised_end: int | None = None  # None if the records run to the end of the file

    @property
    def end(self) -> int:
        return max(self.start, min(self.source.size, self.promised_end or self.source.size))


@dataclass(slots=True)
class Window:
    """Whole records. `data` is overwritten by a later window."""

    extent: Extent
    data: U8
    offset: int  # in the file: of `data`, or of the first compressed record that it may have come from
    is_expanded: bool
    rank: int  # the bytes in the windows before it, so that rank + position orders all records
    samples: I32  # positions in `data`
    others: I32
    cpumodes: int  # a bit for each one that a sample has
    kinds: Array[np.uint32] = field(init=False)  # the type of each of the others

    def __post_init__(self) -> None:
        self.kinds = self.numbers(np.uint32, self.others)

    def numbers[T: np.integer](self, kind: type[T], positions: Integers) -> Array[T]:
        """The number at each position, aligned or not."""
        stored = np.dtype(kind).newbyteorder(self.extent.order)
        everywhere = np.ndarray(max(0, len(self.data) - stored.itemsize + 1), stored, self.data, strides=(1,))
        found: Array[T] = everywhere[positions].astype(kind, copy=False)
        return found

    def positions(self, *kinds: Record) -> I32:
        found: I32 = self.others[np.logical_or.reduce([self.kinds == int(kind) for kind in kinds])]
        return found

    def misc(self, positions: I32) -> I32:
        return self.numbers(np.uint16, positions + 4).astype(np.int32)

    def ends(self, positions: I32) -> I32:
        return positions + self.numbers(np.uint16, positions + 6).astype(np.int32)

    def records(self, *kinds: Record) -> Iterator[tuple[int, bytes]]:
        """The position and the bytes of each record of some types."""
        positions = self.positions(*kinds)
        for start, end in zip(positions.tolist(), self.ends(positions).tolist(), strict=True):
            yield start, self.data[start:end].tobytes()

    def require(self, positions: I32, sizes: Integers | int) -> None:
        """Refuses records that are too short for their fields."""
        short = positions[self.ends(positions) - positions < sizes]
        if len(short):
            raise self.damage(int(short[0]), "a record is too short for its type")

    def damage(self, position: int, what: str) -> RecordingError:
        if self.is_expanded:
            return self.extent.source.damage(self.offset, f"in the compressed data from here on, {what}")
        return self.extent.source.damage(self.offset + position, what)


class Stream:
    """One pass over an extent. In each stretch of the file, plain records come before compressed ones.

    The last `kept` windows stay valid.
    """

    def __init__(self, extent: Extent, rank: int = 0, kept: int = 1, scale: int = 1) -> None:
        self._kept = kept
        self._window_size = scale * WINDOW_SIZE
        self.extent = extent
        self.rank = rank
        self.offset = extent.start  # how far it has read
        self._decoder: zstd.ZstdDecompressor | None = None
        self._carried = b""  # the start of a record whose end is in the next compressed one
        self._byte_allowance = limits.EXPANDED_BYTES
        self._record_allowance = limits.EXPANDED_RECORDS

    @property
    def unread(self) -> int:
        return self.extent.end - self.offset

    @property
    def ends_within_record(self) -> bool:
        return bool(self.unread or self._carried)

    def __iter__(self) -> Iterator[Window]:
        extent = self.extent
        size = min(self._window_size, extent.end - extent.start)
        buffers = cycle(np.empty(size, np.uint8) for _ in range(self._kept))
        while self.offset < extent.end:
            data = next(buffers)[: extent.end - self.offset]
            extent.source.read_into(data.data, self.offset)
            split = Split(data, extent.order == ">")
            if not split.end:
                break
            window = self._window(data, split, self.offset, is_expanded=False)
            self.offset += split.end
            yield window
            if records := list(window.records(*_COMPRESSED)):
                payload = b"".join(_payload(record, extent.order) for _, record in records)
                yield from self._expand(payload, window.offset + records[0][0])
        self._check_end()
        # The whole zstd blocks in a record that was cut off still hold samples.
        tail = extent.source.read(self.offset, min(self.unread, _LARGEST_RECORD))
        if len(tail) > HEADER_SIZE and Cursor(tail, extent.order).u32() in _COMPRESSED:
            yield from self._expand(_payload(tail, extent.order), self.offset)

    def _check_end(self) -> None:
        """Only a recording that was cut short may stop anywhere but at the end of a record."""
        extent = self.extent
        if self.offset == extent.end:
            return
        header = extent.source.read(self.offset, HEADER_SIZE)
        is_stuck = Split(np.frombuffer(header, np.uint8), extent.order == ">").is_stuck
        # After a crash, the blocks that were never written read as zeros.
        if extent.end == extent.promised_end or (is_stuck and any(header)):
            raise extent.source.damage(min(self.offset, extent.end), "a record has an impossible size")

    def _window(self, data: U8, split: Split, offset: int, *, is_expanded: bool) -> Window:
        window = Window(
            self.extent, data, offset, is_expanded, self.rank, split.samples, split.others, split.cpumodes
        )
        self.rank += len(data)
        return window

    def _expand(self, payload: bytes, offset: int) -> Iterator[Window]:
        self._byte_allowance += limits.EXPANDED_BYTES_PER_BYTE * len(payload)
        self._record_allowance += limits.EXPANDED_RECORDS_PER_BYTE * len(payload)
        for chunk in self._decompress(payload, offset):
            data = np.frombuffer(self._carried + chunk, np.uint8)
            split = Split(data, self.extent.order == ">")
            window = self._window(data, split, offset, is_expanded=True)
            if split.is_stuck or split.end > len(data):
                raise window.damage(split.end, "a record has an impossible size")
            self._byte_allowance -= len(chunk)
            self._record_allowance -= len(split.samples) + len(split.others)
            if min(self._byte_allowance, self._record_allowance) < 0:
                raise window.damage(0, "the data expands far more than any recording does")
            self._carried = data[split.end :].tobytes()
            yield window

    def _decompress(self, payload: bytes, offset: int) -> Iterator[bytes]:
        """perf writes one frame that never ends; other recorders end theirs and start again."""
        while payload or (self._decoder and not self._decoder.needs_input):
            self._decoder = self._decoder or zstd.ZstdDecompressor()
            try:
                chunk = self._decoder.decompress(payload, self._window_size)
            except zstd.ZstdError as error:
                raise self.extent.source.damage(offset, f"the compressed data is bad ({error})") from error
            payload = b""
            if self._decoder.eof:
                payload, self._decoder = self._decoder.unused_data, None
            yield chunk


def _payload(record: bytes, order: ByteOrder) -> bytes:
    """The newer type states its length, because it is padded."""
    cursor = Cursor(record.ljust(HEADER_SIZE + 8, b"\0"), order)
    kind, length = cursor.unpack("I4xQ")
    return record[HEADER_SIZE:] if kind == Record.COMPRESSED else cursor.rest()[:length]
