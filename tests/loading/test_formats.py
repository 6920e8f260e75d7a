"""Every container and layout gives the same samples."""

import os
import shutil
import struct
import subprocess
import threading
from compression import zstd

import pytest

from perftui.core.load import describe, load
from perftui.core.perfdata import stream
from perftui.core.profile import BranchFlag, StackSource
from tests.loading.reading import SHOP, Seen, branches, kernel, loaded, places, seen, shop, start_shop, varied
from tests.writer import Mode, PerfData
from tests.writer.events import READ_ID, READ_LOST, READ_TIMES, words

VARIED = [
    *[
        Seen("cycles", "shop", turn, [f"shop+{turn:#x}", "libc.so+0x5009r"]),
        Seen("cpu-clock", "shop", 10, [kernel(1)]),
        Seen("page-faults", "shop", 100, [kernel(1)]),
        Seen("task-clock", "shop", 1, ["shop+0x0"]),
    ]
    for turn in range(1, 9)
]


@pytest.mark.parametrize("window", [2 << 20, 1100])
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("compressed", [0, 81, 83])
@pytest.mark.parametrize("pipe", [False, True])
def test_containers(tmp_path, monkeypatch, pipe, compressed, big_endian, window):
    monkeypatch.setattr(stream, "WINDOW_SIZE", window)
    profile = loaded(varied(big_endian=big_endian).to_bytes(pipe=pipe, compressed=compressed), tmp_path)
    assert seen(profile) == VARIED
    assert branches(profile)[:2] == [[("shop+0x1", "libc.so+0x5002", BranchFlag.MISPREDICTED, 1, 4)], []]
    assert [event.leader for event in profile.events] == [0, 1, 1, 3]
    assert profile.binaries[0].ref.build_id == b"\x11" * 20
    assert (profile.recording.host.name, profile.recording.lost_samples) == ("testhost", 3)
    assert profile.recording.record_counts["MMAP2"] == 2
    assert profile.recording.notices == []


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
@pytest.mark.parametrize("big_endian", [False, True])
def test_perf_reads_what_the_writer_writes(tmp_path, big_endian):
    data = shop(big_endian=big_endian, attr_size=128)
    data.sample(SHOP + 0x10, pid=7, period=5)
    command = ["perf", "script", "-F", "comm,period,ip,dso", "-i", data.write(tmp_path / "perf.data")]
    assert subprocess.check_output(command, text=True).split() == ["shop", "5", "400010", "(/bin/shop)"]


@pytest.mark.parametrize("size", [64, 80, 112, 136, 200])
@pytest.mark.parametrize("pipe", [False, True])
def test_attributes_of_any_length(tmp_path, size, pipe):
    data = shop(attr_size=size)
    data.sample(SHOP, pid=7)
    assert places(loaded(data.to_bytes(pipe=pipe), tmp_path)) == ["shop+0x0"]


@pytest.mark.parametrize("compressed", [0, 81])
@pytest.mark.parametrize("inner", ["", "data"])
def test_directory(tmp_path, compressed, inner):
    data = shop()
    for offset in range(6):
        data.sample(SHOP + offset, pid=7)
    folder = data.write_directory(tmp_path / "perf.data", files=3, compressed=compressed)
    (folder / "data.3").touch()
    assert sorted(places(load(folder / inner))) == [f"shop+{offset:#x}" for offset in range(6)]


def test_standard_input_can_be_loaded_twice(monkeypatch):
    reading, writing = os.pipe()

    def feed():
        with open(writing, "wb") as pipe:
            pipe.write(varied().to_bytes(pipe=True))

    threading.Thread(target=feed).start()
    with open(reading) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert [seen(load("-")), seen(load("-"))] == [VARIED, VARIED]


def test_zstd_frames_that_end(tmp_path):
    data = shop()
    data.sample(SHOP, pid=7)
    records, data.records = data.records, []
    for record in records:
        data.record(81, zstd.compress(record[:9]) + zstd.compress(record[9:]))
    assert places(loaded(data, tmp_path)) == ["shop+0x0"]


def test_feature_bits_of_a_32_bit_big_endian_recorder(tmp_path):
    raw = bytearray(shop(big_endian=True).to_bytes())
    raw[72:80] = raw[76:80] + raw[72:76]
    assert loaded(bytes(raw), tmp_path).recording.host.name == "testhost"


def test_unknown_records_and_features_are_skipped(tmp_path):
    data = shop()
    data.features[77] = b"from the future"
    data.record(60, b"odd")
    data.record(32769, bytes(16))
    data.sample(SHOP, pid=7)
    profile = loaded(data, tmp_path)
    assert places(profile) == ["shop+0x0"]
    assert profile.recording.notices == ["Records of unknown types were skipped: 2."]


def test_hardware_trace_is_stepped_over(tmp_path):
    data = shop()
    data.record(71, words("<", 3 << 20) + bytes(32), payload=b"\x09" * (3 << 20))
    data.sample(SHOP, pid=7)
    profile = loaded(data, tmp_path)
    assert places(profile) == ["shop+0x0"]
    assert "hardware trace" in profile.recording.notices[0]


def test_events_are_told_apart_by_id_and_may_be_empty(tmp_path):
    data = PerfData()
    first, second, _ = (
        data.event(n, fields="-identifier id", ids=[i, i + 1]) for n, i in [("a", 1), ("b", 3), ("c", 5)]
    )
    start_shop(data)
    for event, number in (second, 4), (first, 1), (first, 99):
        data.sample(SHOP, pid=7, event=event, id=number)
    profile = loaded(data, tmp_path)
    assert [(row.event, row.comm) for row in seen(profile)] == [("b", "shop"), ("a", "shop")]
    assert [event.name for event in profile.events] == ["a", "b", "c"]
    assert profile.recording.notices == [
        "Samples of events that the header does not describe were skipped: 1."
    ]


def test_absent_fields(tmp_path):
    data = shop(fields="-period -cpu -time -identifier", period=4000)
    data.sample(SHOP, pid=7)
    profile = loaded(data, tmp_path)
    assert (profile.samples.period[0], profile.samples.time[0], profile.traces.cpu[0]) == (4000, 0, -1)
    assert not profile.events[0].has_time and not profile.has_stacks


@pytest.mark.parametrize("extras", [0, READ_TIMES | READ_LOST])
def test_group_reads(tmp_path, extras):
    data = PerfData()
    leader, member = data.event("cycles", chains=True, read_format=extras), data.event("instructions")
    data.group(leader, member, name="pair", read=True)
    for values in (10, 5), (30, 5), (60, 105):
        data.sample(SHOP, counts=dict(zip((leader, member), values, strict=True)))
    profile = loaded(data, tmp_path)
    periods = [(row.event[0], row.period) for row in seen(profile)]
    assert periods == [("c", 10), ("i", 5), ("c", 20), ("c", 30), ("i", 100)]
    assert profile.events[0].group_name == "pair"
    assert profile.events[1].stack_source is StackSource.FRAME_POINTERS


def test_inherited_counters_count_for_each_thread(tmp_path):
    data = shop(fields="read", read_format=READ_ID | READ_TIMES, switches={"inherit", "sample_id_all"})
    for tid, value in (7, 100), (8, 10), (7, 101), (8, 30):
        data.sample(SHOP, pid=7, tid=tid, counts={data.events[0]: value})
    assert [row.period for row in seen(loaded(data, tmp_path))] == [100, 10, 1, 20]


@pytest.mark.parametrize(("read_format", "lost"), [(0, 17), (READ_ID | READ_LOST, 7)])
def test_lost_samples_count_once(tmp_path, read_format, lost):
    data = PerfData()
    data.event("cycles", read_format=read_format)
    other = data.event("instructions", read_format=read_format)
    data.lost(10, event=other)
    data.lost_samples(7, event=other)
    data.throttle()
    profile = loaded(data, tmp_path)
    assert [event.lost_samples for event in profile.events] == [0, lost]
    assert (profile.recording.lost_samples, profile.recording.throttles) == (lost, 1)


def test_guest_samples_are_hidden(tmp_path):
    data = shop()
    data.sample(SHOP, pid=7, mode=Mode.GUEST_KERNEL)
    data.sample(SHOP + 1, pid=7)
    profile = loaded(data, tmp_path)
    assert places(profile) == ["shop+0x1"]
    assert profile.recording.notices == ["Samples of virtual machine guests are hidden: 1."]


@pytest.mark.parametrize(
    ("attributes", "name"),
    [
        ({"type": 1, "config": 0}, "cpu-clock"),
        ({"type": 0, "config": 1, "switches": {"exclude_kernel", "exclude_hv"}}, "instructions:u"),
        ({"type": 0, "config": 8 << 32}, "cpu_atom/cycles/"),
        ({"type": 3, "config": 0x10002}, "LLC-load-misses"),
        ({"type": 4, "config": 0xC0}, "raw 0xc0"),
        ({"type": 2, "config": 316}, "sched:sched_switch"),
        ({"type": 4, "config": 17}, "raw-cpu-cycles"),
    ],
)
def test_names_of_undescribed_events(tmp_path, attributes, name):
    data = shop(**attributes)
    text = b"name: sched_switch\nID: 316\nformat:\n"
    pages = b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
    formats = struct.pack("<II", 0, 1) + b"sched\0" + struct.pack("<IQ", 1, len(text)) + text
    data.features[1] = b"\x17\x08Dtracing0.6\0" + bytes(6) + pages + formats
    data.features[12] = None
    data.features[16] = data.pack("II", 1, 8) + data.string("cpu_atom")
    data.features[129] = b"event_type_info\0raw-cpu-cycles,4,17\0"  # as simpleperf names its events
    assert loaded(data, tmp_path).events[0].name == name


def test_header(tmp_path):
    data = shop(name="cy\x1bcles", switches={"sample_id_all", "use_clockid"}, clock_id=1)
    data.features[7] = data.pack("II", 8, 4)
    data.features[11] = data.pack("I", 2) + data.string("perf") + data.string("record")
    data.features[21] = data.pack("QQ", 5 * 10**9, 7 * 10**9)
    data.features[29] = data.pack("IIQQ", 1, 1, 1000 * 10**9, 4 * 10**9)
    recording = describe(data.write(tmp_path / "perf.data"))
    expected = {
        "hostname : testhost",
        "nrcpus online : 4",
        "cmdline : perf record ",
        "sample duration :   2000.000 ms",
    }
    assert expected <= set(recording.header)
    assert any(
        line.startswith("event : name = cy\\x1bcles, , id = { 100 }, type = 4") for line in recording.header
    )
    assert (recording.host.started_at, recording.host.ended_by, recording.host.clock_id) == (1001, 1003, 1)
