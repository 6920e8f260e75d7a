"""Bad input, damage, limits and cancelling."""

import os
import re
import threading
from compression import zstd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perftui.core.errors import RecordingError
from perftui.core.load import load
from perftui.core.load.options import LoadOptions
from perftui.core.load.tables import SampleTables
from perftui.core.perfdata import limits, stream
from perftui.core.progress import Cancelled
from tests.loading import fuzz
from tests.loading.reading import SHOP, loaded, places, shop, varied


def with_samples(count, **event):
    data = shop(**event)
    for offset in range(count):
        data.sample(SHOP + offset, pid=7)
    return data


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file or directory"),
        (b"", "is empty"),
        (b"#!/bin/sh\n", "is not a perf recording"),
        (b"\x1f\x8b\x08", "is compressed with gzip; unpack it first"),
        (b"PERFILE2\x68\0\0\0\0\0\0\0", "ends at offset 0x10, within its header"),
        (b"PERFILE2\x10\0\0\0\0\0\0\0", "describes no events"),
    ],
)
def test_files_that_are_no_recordings(tmp_path, content, cause):
    path = tmp_path / "perf.data"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(RecordingError, match=f"^{re.escape(f'{path}: {cause}')}$"):
        load(path)


def test_a_directory_or_a_device_is_no_recording(tmp_path):
    with pytest.raises(RecordingError, match="is a directory"):
        load(tmp_path)
    with pytest.raises(RecordingError, match="neither a file nor a pipe"):
        load(os.devnull, LoadOptions(force=True))


def test_another_users_file_needs_force(tmp_path, monkeypatch):
    path = with_samples(1).write(tmp_path / "perf.data")
    if os.geteuid() == 0:
        os.chown(path, 1234, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(RecordingError, match="use -f"):
        load(path)
    assert len(load(path, LoadOptions(force=True)).samples) == 1


@given(how=st.sampled_from([{}, {"pipe": True}, {"finished": False}]), fraction=st.floats(0, 1))
def test_any_truncation_keeps_every_whole_sample(tmp_path_factory, how, fraction):
    data = with_samples(40)
    raw = data.to_bytes(**how)
    cut = raw[: int(fraction * (len(raw) - 1))]
    try:
        profile = loaded(cut, tmp_path_factory.mktemp("cut"))
    except RecordingError:
        assert len(cut) < raw.index(data.records[0])
        return
    whole = sum(record in cut for record in data.records[-40:])
    assert places(profile) == [f"shop+{offset:#x}" for offset in range(whole)]
    assert profile.recording.notices or how.get("pipe")  # a pipe that ends between records looks whole


def test_notices_say_how_much_is_missing(tmp_path):
    data = with_samples(10)
    raw, size = data.to_bytes(), len(b"".join(data.records))
    [notice] = loaded(raw[: raw.index(data.records[-1])], tmp_path).recording.notices
    assert f"56 of {size} bytes of records ({56 / size:.1%})" in notice
    killed = loaded(data.to_bytes(finished=False)[:-6], tmp_path)
    assert len(killed.samples) == 9
    assert "recorder was killed" in killed.recording.notices[0]
    assert "the last 50 bytes" in killed.recording.notices[1]


def test_zeros_after_a_crash_end_the_records(tmp_path):
    assert len(loaded(with_samples(3).to_bytes(finished=False) + bytes(4096), tmp_path).samples) == 3


def test_a_compressed_record_that_is_cut_gives_its_whole_blocks(tmp_path):
    data, compressor = with_samples(10), zstd.ZstdCompressor()
    records, data.records = data.records, []
    data.record(81, b"".join(compressor.compress(record, compressor.FLUSH_BLOCK) for record in records))
    assert len(loaded(data.to_bytes(finished=False)[:-1], tmp_path).samples) == 9


def test_a_file_that_grows_is_read_as_it_was(tmp_path):
    data = with_samples(5)
    path = data.write(tmp_path / "perf.data", finished=False)

    def grow(*_):
        with open(path, "ab") as file:
            file.write(data.records[-1])

    assert len(load(path, progress=grow).samples) == 5


@pytest.mark.parametrize(
    ("at", "value", "cause"),
    [
        (6, b"\0\0", "a record has an impossible size"),
        (6, b"\xff\xff", "a record has an impossible size"),
        (56, b"\xff" * 8, "a sample's fields do not fit in its record"),
    ],
)
def test_impossible_sizes_name_their_offset(tmp_path, at, value, cause):
    data = with_samples(3, chains=True)
    raw = bytearray(data.to_bytes())
    offset = raw.index(data.records[-2])
    raw[offset + at : offset + at + len(value)] = value
    with pytest.raises(RecordingError, match=f"perf.data: damaged at offset {offset:#x}: {cause}"):
        loaded(bytes(raw), tmp_path)


def test_a_damaged_feature_is_skipped(tmp_path):
    data = with_samples(1)
    data.features[11] = b"\xff" * 8
    assert loaded(data, tmp_path).recording.notices == ["Damaged parts of the header were skipped: CMDLINE."]


@pytest.mark.parametrize("limit", ["SAMPLES", "CHANGES", "EVENTS", "EVENT_IDS", "TOTAL_PERIOD"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(RecordingError, match="over the limit"):
        loaded(varied(), tmp_path)


@pytest.mark.parametrize("size", [0, 65520])
def test_zstd_that_expands_enormously_is_refused(tmp_path, monkeypatch, size):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1 << 20)
    data, compressor = shop(), zstd.ZstdCompressor()
    data.record(68, bytes(size))
    megabyte = data.records.pop() * ((1 << 20) // (size + 8))
    pieces = [compressor.compress(megabyte, compressor.FLUSH_BLOCK) for _ in range(3)]
    for piece in pieces + pieces[-1:] * 100:
        data.record(81, piece)
    with pytest.raises(RecordingError, match="expands far more"):
        loaded(data, tmp_path)


def test_fuzz(tmp_path):
    assert 20 < fuzz.run(range(300), tmp_path) < 200


def test_progress_rises_to_the_size_and_can_cancel_at_any_call(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "WINDOW_SIZE", 512)
    data = with_samples(30)
    path, size, calls = data.write(tmp_path / "perf.data"), len(b"".join(data.records)), []
    load(path, progress=lambda _, done, total: calls.append((done, total)))
    assert calls == sorted(calls) and calls[-1] == (size, size) and len(calls) > 8
    for stop, _ in calls:

        def cancel(_, done, total, stop=stop):
            if done >= stop:
                raise Cancelled

        with pytest.raises(Cancelled):
            load(path, progress=cancel)
        assert "interning" not in [thread.name for thread in threading.enumerate()]


def test_a_failure_on_the_second_thread_is_raised(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(SampleTables, "add_originals", fail)
    with pytest.raises(MemoryError):
        loaded(with_samples(1), tmp_path)
