"""The header: which events were recorded, on what machine, and where the records lie."""

from dataclasses import dataclass, field

from perftui.core.perfdata import limits
from perftui.core.perfdata.attrs import SMALLEST_ATTR, Attr, parse_attr
from perftui.core.perfdata.cursor import ByteOrder, Cursor, Overrun, until_nul
from perftui.core.perfdata.features import BuildId, Feature, Features, build_ids
from perftui.core.perfdata.records import HEADER_SIZE, Record
from perftui.core.perfdata.source import MAGICS, Source
from perftui.core.perfdata.stream import Extent, Stream, Window
from perftui.core.printable import printable

_PIPE_HEADER = 16
_HEADER_WITHOUT_FEATURES = 72
_FILE_HEADER = 104
_SECTION = 16  # an offset and a size
_UPDATE_NAME = 2
_EVENT_TYPE = 72  # a config and a name

_OTHER_FORMATS = {
    b"PERFFILE": "was written by a perf older than Linux 3.4, whose format is not supported",
    b"ELIFFREP": "was written by a perf older than Linux 3.4, whose format is not supported",
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"\xfd7zXZ": "is compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; unpack it first",
    b"BZh": "is compressed with bzip2; unpack it first",
}


@dataclass(slots=True)
class Header:
    """In pipe mode it arrives as records, and is complete only once `absorb` has seen them all."""

    extent: Extent
    features: Features
    is_pipe: bool
    attrs: list[Attr] = field(default_factory=list)
    build_ids: list[BuildId] = field(default_factory=list)  # those that came as records
    names_by_id: dict[int, str] = field(default_factory=dict)
    names_by_config: dict[int, str] = field(default_factory=dict)  # of tracepoints, in old files
    lacks_features: bool = False  # the file ends before them

    def absorb(self, window: Window) -> None:
        """Takes in the records that add to the header, but for attributes."""
        kinds = Record.FEATURE, Record.BUILD_ID, Record.EVENT_UPDATE, Record.EVENT_TYPE, Record.TRACING_DATA
        for position, record in window.records(*kinds):
            try:
                self._absorb_record(record, window.offset + position + len(record))
            except Overrun:
                raise window.damage(position, "a record is too short for its type") from None

    def _absorb_record(self, record: bytes, end: int) -> None:
        cursor = Cursor(record, self.extent.order)
        match cursor.unpack("I4x")[0]:
            case Record.FEATURE if (number := cursor.u64()) in Feature:
                self.features.sections[Feature(number)] = cursor.rest()
            case Record.BUILD_ID:
                self.build_ids += build_ids(Cursor(record, cursor.order))
            case Record.EVENT_UPDATE if cursor.u64() == _UPDATE_NAME:
                event_id = cursor.u64()
                self.names_by_id[event_id] = printable(until_nul(cursor.rest()))
            case Record.EVENT_TYPE:
                self.name_config(cursor)
            case Record.TRACING_DATA:
                size = min(cursor.u32(), limits.SECTION_BYTES)
                self.features.sections[Feature.TRACING_DATA] = self.extent.source.read(end, size)

    def name_config(self, cursor: Cursor) -> None:
        config = cursor.u64()
        self.names_by_config[config] = printable(until_nul(cursor.rest()))


def read_header(source: Source) -> Header:
    start = source.read(0, _FILE_HEADER)
    cursor = Cursor(start, _byte_order(source, start))
    try:
        _, size = cursor.unpack("QQ")
        if size != _PIPE_HEADER and size < _HEADER_WITHOUT_FEATURES:
            raise source.damage(8, f"the header cannot be {size} bytes long")
        header = (
            _read_pipe(source, cursor.order) if size == _PIPE_HEADER else _read_file(source, cursor, size)
        )
    except Overrun:
        raise source.error(f"ends at offset {source.size:#x}, within its header") from None
    if not header.attrs:
        raise source.error("describes no events")
    return header


def _byte_order(source: Source, start: bytes) -> ByteOrder:
    if start.startswith(MAGICS):
        return "<" if start.startswith(MAGICS[0]) else ">"
    if not start:
        raise source.error("is empty")
    causes = (cause for magic, cause in _OTHER_FORMATS.items() if start.startswith(magic))
    raise source.error(next(causes, "is not a perf recording"))


def _read_pipe(source: Source, order: ByteOrder) -> Header:
    header = Header(Extent(source, order, _PIPE_HEADER), Features(order), is_pipe=True)
    for window in Stream(header.extent):
        header.absorb(window)
        for position, record in window.records(Record.ATTR):
            body = record[HEADER_SIZE:]
            size = _attr_size(body, order)
            if not SMALLEST_ATTR <= size <= len(body):
                raise window.damage(position, f"an event's attributes cannot be {size} bytes long")
            ids = Cursor(body[size:], order).words((len(body) - size) // 8)
            header.attrs.append(parse_attr(body[:size], ids, order))
        _check_events(source, len(header.attrs), sum(len(attr.ids) for attr in header.attrs))
        if len(window.samples) or (window.kinds < Record.ATTR).any():  # the kernel's records have begun
            break
    return header


def _attr_size(attr: bytes, order: ByteOrder) -> int:
    return int.from_bytes(attr[4:8], "little" if order == "<" else "big") or SMALLEST_ATTR


def _read_file(source: Source, cursor: Cursor, size: int) -> Header:
    stride, attrs_at, attrs_size, data_at, data_size, types_at, types_size = cursor.words(7)
    if stride < SMALLEST_ATTR + _SECTION or stride > 1 << 16:
        raise source.damage(16, f"an event's attributes cannot be {stride} bytes long")
    if data_at < _HEADER_WITHOUT_FEATURES or (data_at + data_size) >> 56:
        raise source.damage(40, f"there cannot be {data_size} bytes of records at offset {data_at:#x}")
    extent = Extent(source, cursor.order, data_at, data_at + data_size if data_size else None)
    header = Header(extent, Features(cursor.order), is_pipe=False)
    _check_events(source, attrs_size // stride, 0)
    header.attrs = _read_attrs(
        source, _section(source, attrs_at, attrs_size, 24), attrs_at, stride, cursor.order
    )
    types = source.read(types_at, min(types_size, limits.EVENTS * _EVENT_TYPE))
    for at in range(0, len(types) - _EVENT_TYPE + 1, _EVENT_TYPE):
        header.name_config(Cursor(types[at : at + _EVENT_TYPE], cursor.order))
    if size >= _FILE_HEADER and data_size:
        _read_features(header, _feature_numbers(cursor.take(32), cursor.order), data_at + data_size)
    return header


def _read_attrs(source: Source, table: bytes, table_at: int, stride: int, order: ByteOrder) -> list[Attr]:
    attrs = []
    id_count = 0
    for end in range(stride, len(table) + 1, stride):
        ids_at, ids_size = Cursor(table[end - _SECTION : end], order).words(2)
        ids = _section(source, ids_at, ids_size, table_at + end - _SECTION)
        id_count += len(ids) // 8
        _check_events(source, 0, id_count)
        attrs.append(
            parse_attr(table[end - stride : end - _SECTION], Cursor(ids, order).words(len(ids) // 8), order)
        )
    return attrs


def _section(source: Source, offset: int, size: int, stated_at: int) -> bytes:
    if size and (offset + size > source.size or size > limits.SECTION_BYTES):
        raise source.damage(
            stated_at, f"the file has no room for {size} bytes of header at offset {offset:#x}"
        )
    return source.read(offset, size)


def _check_events(source: Source, events: int, ids: int) -> None:
    if events > limits.EVENTS or ids > limits.EVENT_IDS:
        raise source.error(f"is over the limit of {limits.EVENTS:,} events or {limits.EVENT_IDS:,} event ids")


def _feature_numbers(bitmap: bytes, order: ByteOrder) -> list[int]:
    """The bitmap is made of the recorder's longs, whose size only shows in where the host name's bit is."""
    readings = []
    for letter, width in ("Q", 64), ("I", 32):
        words = Cursor(bitmap, order).unpack(f"{256 // width}{letter}")
        readings.append([bit for bit in range(256) if words[bit // width] >> bit % width & 1])
    return next((numbers for numbers in readings if Feature.HOSTNAME in numbers), readings[0])


def _read_features(header: Header, numbers: list[int], table_at: int) -> None:
    source = header.extent.source
    table = Cursor(source.read(table_at, _SECTION * len(numbers)), header.extent.order)
    for number in numbers:
        offset, size = table.words(2) if table.remaining >= _SECTION else (source.size, 1)
        if offset + size > source.size or size > limits.SECTION_BYTES:
            header.lacks_features = True
        elif number in Feature:
            header.features.sections[Feature(number)] = source.read(offset, size)
