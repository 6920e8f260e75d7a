"""Says what a recording lacks, and what in it could not be read."""

from collections.abc import Iterator

from perftui.core.perfdata.features import Feature
from perftui.core.perfdata.header import Header
from perftui.core.perfdata.reader import Reader
from perftui.core.perfdata.records import Record
from perftui.core.perfdata.samples import SampleDecoder
from perftui.core.perfdata.survey import Survey

_NO_FEATURES = "build-ids and the description of the machine are missing"


def header_notices(header: Header) -> Iterator[str]:
    extent = header.extent
    if extent.promised_end and extent.end < extent.promised_end:
        missing, total = extent.promised_end - extent.end, extent.promised_end - extent.start
        yield (
            f"The file is truncated: {missing:,} of {total:,} bytes of records ({missing / total:.1%}) "
            f"are gone, and {_NO_FEATURES}."
        )
    elif not extent.promised_end and not header.is_pipe:
        yield (
            "The recording is unfinished, because its recorder was killed or is still running: "
            f"the latest samples, {_NO_FEATURES}."
        )
    elif header.lacks_features:
        yield "The file is truncated after its last sample: part of the header, such as build-ids, is missing."
    if header.features.damaged:
        names = ", ".join(feature.name for feature in sorted(header.features.damaged))
        yield f"Damaged parts of the header were skipped: {names}."


def record_notices(reader: Reader, survey: Survey, decoder: SampleDecoder) -> Iterator[str]:
    for stream in reader.streams:
        if stream.ends_within_record and stream.extent.promised_end in (None, stream.extent.end):
            unread = f"; the last {stream.unread:,} bytes were not read" if stream.unread > 0 else ""
            yield f"{stream.extent.source.name} breaks off within a record{unread}."
    if survey.counts[Record.AUXTRACE.name] or survey.counts[Record.AUXTRACE_INFO.name]:
        yield "The hardware trace (Intel PT, CoreSight or the like) is not decoded; only samples are shown."
    if Feature.STAT in reader.header.features.sections:
        yield "This file was written by perf stat, which counts events and takes no samples."
    if Feature.DIR_FORMAT in reader.header.features.sections and len(reader.streams) == 1:
        yield "This is the header of a --threads directory, but the data.N files with its samples are not beside it."
    if reader.layout.is_ambiguous:
        yield "The samples do not say which event they belong to, so all count as the first."
    if survey.has_incomplete_maps:
        yield "The recorder gave up reading a process's maps; record with a larger --proc-map-timeout."
    counted = {
        "Samples of virtual machine guests are hidden": decoder.guest_samples,
        "Samples of events that the header does not describe were skipped": decoder.strays,
        "Records of unknown types were skipped": survey.counts["UNKNOWN"],
    }
    yield from (f"{what}: {count:,}." for what, count in counted.items() if count)
