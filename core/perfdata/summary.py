"""What the header says, as a Host and as the lines of `--header`."""

import time
from collections.abc import Iterator, Sequence
from enum import IntFlag

from perftui.core.binary import Host
from perftui.core.perfdata import features
from perftui.core.perfdata.attrs import Attr
from perftui.core.perfdata.cursor import Cursor
from perftui.core.perfdata.features import Feature
from perftui.core.perfdata.header import Header
from perftui.core.profile import Event

_SECOND = 10**9
_CLOCKS = {0: "realtime", 1: "monotonic", 4: "monotonic_raw", 7: "boottime", 11: "tai"}
_NOTES = {
    Feature.BRANCH_STACK: "contains samples with branch stack",
    Feature.AUXTRACE: "contains AUX area data (e.g. instruction trace)",
    Feature.STAT: "contains stat data",
}


def host(header: Header, sample_times: Sequence[int]) -> Host:
    """`sample_times` are those of any samples that have been seen."""
    sections = header.features
    times = [*sample_times, *filter(None, _stated_times(header))]
    first, last = min(times, default=0), max(times, default=0)
    started_at, ended_by = 0.0, header.extent.source.modified
    if times and (reference := sections.read(Feature.CLOCK_DATA, features.clock_reference)):
        started_at, ended_by = ((reference.wall_time + t - reference.time) / _SECOND for t in (first, last))
    return Host(
        sections.text(Feature.HOSTNAME),
        sections.text(Feature.OSRELEASE),
        sections.text(Feature.ARCH),
        started_at,
        ended_by,
        first,
        last,
        next((attr.clock_id for attr in header.attrs if "use_clockid" in attr.switches), None),
    )


def header_lines(header: Header, events: Sequence[Event]) -> list[str]:
    return [*_file(header), *_machine(header), *_events(header, events), *_recorder(header)]


def _stated_times(header: Header) -> tuple[int, ...]:
    return header.features.read(Feature.SAMPLE_TIME, lambda cursor: cursor.unpack("qq")) or ()


def _file(header: Header) -> Iterator[str]:
    extent = header.extent
    yield f"captured on    : {time.ctime(extent.source.modified)}"
    yield "header version : 1"
    if extent.promised_end:
        yield f"data offset    : {extent.start}"
        yield f"data size      : {extent.promised_end - extent.start}"
        yield f"feat offset    : {extent.promised_end}"


def _machine(header: Header) -> Iterator[str]:
    read = header.features.read
    available, online = read(Feature.NRCPUS, lambda cursor: cursor.unpack("II")) or (None, None)
    memory = read(Feature.TOTAL_MEM, Cursor.u64)
    arguments = read(Feature.CMDLINE, features.texts)
    facts = {
        "hostname": read(Feature.HOSTNAME, features.text),
        "os release": read(Feature.OSRELEASE, features.text),
        "perf version": read(Feature.VERSION, features.text),
        "arch": read(Feature.ARCH, features.text),
        "nrcpus online": online,
        "nrcpus avail": available,
        "cpudesc": read(Feature.CPUDESC, features.text),
        "cpuid": read(Feature.CPUID, features.text),
        "total memory": memory and f"{memory} kB",
        "cmdline": None if arguments is None else "".join(f"{argument} " for argument in arguments),
    }
    return (f"{name} : {value}" for name, value in facts.items() if value is not None)


def _events(header: Header, events: Sequence[Event]) -> Iterator[str]:
    groups: dict[int, list[str]] = {}
    for event, attr in zip(events, header.attrs, strict=True):
        groups.setdefault(event.leader, []).append(event.name)
        yield f"event : name = {event.name}, , {_settings(attr)}"
    if pmus := header.features.read(Feature.PMU_MAPPINGS, features.pmu_names):
        yield "pmu mappings: " + ", ".join(f"{name} = {number}" for number, name in pmus.items())
    for leader, names in groups.items():
        if len(names) > 1:
            yield f"group: {events[leader].group_name}{{{','.join(names)}}}"


def _settings(attr: Attr) -> str:
    settings = {
        "id": attr.ids and f"{{ {', '.join(map(str, attr.ids))} }}",
        "type": str(attr.type),
        "size": attr.size,
        "config": attr.config and hex(attr.config),
        "{ sample_period, sample_freq }": attr.period,
        "sample_type": _bit_names(attr.fields),
        "read_format": _bit_names(attr.read_format),
        **attr.switches,
        "branch_sample_type": _bit_names(attr.branch_filter),
        "sample_regs_user": attr.user_registers and hex(attr.user_registers),
        "sample_stack_user": attr.user_stack_size,
        "clockid": attr.clock_id,
        "sample_max_stack": attr.max_stack,
    }
    return ", ".join(f"{name} = {value}" for name, value in settings.items() if value)


def _bit_names(bits: IntFlag) -> str:
    return "|".join(str(bit.name) for bit in type(bits) if bit in bits)


def _recorder(header: Header) -> Iterator[str]:
    read = header.features.read
    yield from (note for feature, note in _NOTES.items() if feature in header.features.sections)
    if times := _stated_times(header):
        for which, moment in zip(("first", "last"), times, strict=True):
            yield f"time of {which} sample : {moment // _SECOND}.{moment % _SECOND // 1000:06}"
        yield f"sample duration : {(times[1] - times[0]) / 1e6:10.3f} ms"
    if compression := read(Feature.COMPRESSED, lambda cursor: cursor.unpack("8xII")):
        yield "compressed : Zstd, level = {}, ratio = {}".format(*compression)
    cpu = read(Feature.CPU_PMU_CAPS, features.capabilities) or {}
    for capabilities, pmu in [(cpu, "cpu"), *(read(Feature.PMU_CAPS, features.pmu_capabilities) or ())]:
        if capabilities:
            yield f"{pmu} pmu capabilities: " + ", ".join(f"{k}={v}" for k, v in capabilities.items())
    if reference := read(Feature.CLOCK_DATA, features.clock_reference):
        clock = _CLOCKS.get(reference.clock_id, "unknown")
        date = time.strftime("%F %T", time.localtime(reference.wall_time // _SECOND))
        date += f".{reference.wall_time % _SECOND // 1000:06}"
        yield f"clockid: {clock} ({reference.clock_id})"
        yield f"reference time: {date} = {reference.wall_time / _SECOND:.6f} (TOD) = {reference.time / _SECOND:.9f} ({clock})"
