import os
import time
from dataclasses import replace

import pytest

from perftui.core.binary import BinaryKind, BinaryRef, Host
from perftui.core.symbols import perf_map
from perftui.core.symbols.binaries import Binaries
from perftui.core.symbols.search import SearchOptions
from tests.symbols.support import (
    code_load,
    code_move,
    debug_info,
    jit_dump,
    names_at,
    opened,
    this_host,
    words,
)

GONE = BinaryRef(BinaryKind.JIT, "//anon", pid=1 << 23)  # above the kernel's largest pid


@pytest.fixture
def write_map(tmp_path, monkeypatch):
    monkeypatch.setattr(perf_map, "MAP_PATH", str(tmp_path / "map"))

    def write(text, age=0):
        (tmp_path / "map").write_text(text)
        os.utime(tmp_path / "map", (time.time() - age,) * 2)

    return write


def test_the_forms_of_a_line(write_map):
    write_map(
        "1000 10 with spaces\r\nnonsense\n0x2000 0X10  Ljava/A;::b\n3000 0 empty\n4000 8\n50A0 8 unended"
    )
    found = names_at(opened(GONE), 0x100F, 0x1010, 0x2000, 0x3000, 0x4000, 0x50A0)
    assert found == ["with spaces", None, "Ljava/A;::b", None, None, "unended"]


def test_reused_addresses_go_to_the_newest_code_with_the_doubt_shown(write_map):
    write_map("1000 100 old\n1010 10 new\n2000 10 same\n2000 10 same\n")
    found = names_at(opened(GONE), 0x1000, 0x1010, 0x1020, 0x2000)
    assert found == ["old", "new (or older code)", "old", "same"]


def test_a_map_of_an_earlier_process_is_refused(write_map):
    write_map("1000 10 f\n", age=60)
    host = this_host(started_at=time.time() - 1)
    assert names_at(opened(GONE, host), 0x1000) == ["f"]
    assert "earlier process" in opened(replace(GONE, began=True), host).problem.reason
    assert names_at(opened(replace(GONE, began=True), host, force=True), 0x1000) == ["f"]


def test_a_map_of_a_later_process_is_refused(write_map):
    write_map("1000 10 f\n")
    host = this_host(ended_by=time.time() - 60)
    assert names_at(opened(GONE, host), 0x1000) == ["f"]
    assert "later process" in opened(replace(GONE, exited=True), host).problem.reason
    assert (
        "later process" in opened(replace(GONE, pid=os.getpid()), this_host(ended_by=1000.0)).problem.reason
    )


RECORDS = (
    debug_info(0x1000, (0, b"a.js", 3), (2, b"\xff", 4)),
    code_load(10, 0x1000, b"first", b"\1\2\3\4", index=1),
    code_move(20, 0x1000, 0x2000, 4, index=1),
    code_load(30, 0x1002, b"second", b"\5\6", index=2),
)


def loaded(tmp_path, data, clock_id):
    (tmp_path / "jit-7.dump").write_bytes(data)
    ref = BinaryRef(BinaryKind.JITDUMP, str(tmp_path / "jit-7.dump"), pid=GONE.pid)
    binaries = Binaries(Host(clock_id=clock_id), SearchOptions())
    binary, loads = binaries.open(ref), binaries.code_loads(ref)
    names = names_at(binary, *loads.offset.tolist())
    return binary, loads, list(zip(loads.time.tolist(), loads.address.tolist(), names, strict=True))


def test_a_dump_in_the_recordings_clock(tmp_path):
    binary, loads, rows = loaded(tmp_path, jit_dump(*RECORDS), time.CLOCK_MONOTONIC)
    assert rows == [(10, 0x1000, "first"), (20, 0x2000, "first"), (30, 0x1002, "second")]
    first = int(loads.offset[0])
    assert binary.code(first, 4) == (b"\1\2\3\4", "x86_64")
    frames = binary.source_frames(words(first + 1, first + 2, loads.offset[2]))
    assert frames == [(("first", "first", "a.js", 3),), (("first", "first", "a.js", 4),), ()]
    assert binary.problem is None


@pytest.mark.parametrize(("clock_id", "flags"), [(None, 0), (time.CLOCK_MONOTONIC, 1)])
def test_a_dump_in_another_clock_gives_only_what_is_certain(tmp_path, clock_id, flags):
    binary, _, rows = loaded(tmp_path, jit_dump(*RECORDS, flags=flags), clock_id)
    assert rows == [(0, 0x2000, "first")]
    assert binary.problem.remedy == "perf record -k 1"


def test_an_unfinished_dump(tmp_path):
    assert len(loaded(tmp_path, jit_dump(*RECORDS)[:-1], time.CLOCK_MONOTONIC)[2]) == 2
