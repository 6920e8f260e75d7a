"""Which thread, binary and offset a sample gets."""

import os
import random
import struct

import pytest

from perftui.core.binary import BinaryKind
from perftui.core.load import tables
from perftui.core.perfdata import stream
from perftui.core.profile import FunctionKind
from perftui.core.profile import Mode as Level
from tests.loading.reading import LIBRARY, SHOP, kernel, loaded, places, seen, shop, stacks
from tests.writer import KERNEL_START, Mode, PerfData


def comms(profile):
    return [row.comm for row in seen(profile)]


def refs(profile):
    return [binary.ref for binary in profile.binaries]


def test_a_sample_takes_the_name_of_its_time(tmp_path):
    data = PerfData()
    data.sample(SHOP, pid=7, time=300)
    data.comm(7, "second", time=200)
    data.comm(7, b"first\x1b\xff", time=100)
    for time in 50, 100, 199:
        data.sample(SHOP, pid=7, time=time)
    data.sample(SHOP, pid=0)
    assert comms(loaded(data, tmp_path)) == ["second", ":7", r"first\x1b\xff", r"first\x1b\xff", "swapper"]


def test_a_threads_rows_end_with_its_last_name(tmp_path):
    data = PerfData()
    for time, name in enumerate(["a", "b", "a", "unsampled"], 1):
        data.comm(7, name, time=time)
    for time in 3, 2, 1:
        data.sample(SHOP, pid=7, time=time)
    profile = loaded(data, tmp_path)
    assert (profile.threads.comm, comms(profile)) == (["b", "a", "unsampled"], ["a", "b", "a"])


@pytest.mark.parametrize("event", [{"fields": "-time"}, {"switches": set()}])
def test_without_times_the_order_in_the_file_decides(tmp_path, event):
    data = shop(**event)
    data.sample(SHOP, pid=7)
    data.comm(7, "later")
    data.mmap(7, SHOP, 0x1000, "/bin/later")
    data.sample(SHOP, pid=7)
    profile = loaded(data, tmp_path)
    assert (comms(profile), places(profile)) == (["shop", "later"], ["shop+0x0", "later+0x0"])


def test_threads_share_maps_and_processes_copy_them(tmp_path):
    data = shop()
    data.fork(7, 7, tid=8)
    data.fork(9, 7)
    data.fork(10, 7, already_running=True)
    data.comm(7, "worker", tid=8)
    data.mmap(7, SHOP, 0x1000, "/bin/new")
    data.exit(9)
    for pid, tid in (7, 7), (7, 8), (9, 9), (10, 10):
        data.sample(SHOP, pid=pid, tid=tid)
    profile = loaded(data, tmp_path)
    assert comms(profile) == ["shop", "worker", "shop", "shop"]
    assert places(profile) == ["new+0x0", "new+0x0", "shop+0x0", "[unknown]+0x400000"]
    assert sorted(zip(profile.threads.pid, profile.threads.tid, strict=True)) == [
        (7, 7),
        (7, 8),
        (9, 9),
        (10, 10),
    ]


def test_a_reused_pid_starts_afresh(tmp_path):
    data = shop()
    data.sample(SHOP, pid=7)
    data.fork(7, 3)
    data.sample(SHOP, pid=7)
    profile = loaded(data, tmp_path)
    assert (comms(profile), places(profile)) == (["shop", ":7"], ["shop+0x0", "[unknown]+0x400000"])


def test_a_map_cuts_its_range_out_of_older_ones(tmp_path):
    data = shop()
    data.mmap(7, LIBRARY + 0x100, 0x100, "/lib/patch.so")
    for offset in 0xFF, 0x100, 0x1FF, 0x200, 0x1000:
        data.sample(LIBRARY + offset, pid=7)
    expected = [
        "libc.so+0x50ff",
        "patch.so+0x0",
        "patch.so+0xff",
        "libc.so+0x5200",
        "[unknown]+0x7f0000001000",
    ]
    assert places(loaded(data, tmp_path)) == expected


@pytest.mark.parametrize("seed", range(3))
def test_maps_agree_with_a_table_of_every_address(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(stream, "WINDOW_SIZE", 4096)
    monkeypatch.setattr(tables, "_REMEMBERED", 100)
    choose = random.Random(seed).randrange
    data, memory, expected = PerfData(), {pid: {} for pid in range(1, 5)}, []
    for step in range(1500):
        pid, address, size = choose(1, 5), choose(1, 300), choose(12)
        if step % 50 == 0:
            data.fork(pid, parent := pid % 4 + 1)
            memory[pid] = dict(memory[parent])
        elif step % 2:
            data.mmap(pid, address, size, f"/{step % 7}", offset=step)
            memory[pid] |= {address + n: f"{step % 7}+{step + n:#x}" for n in range(size)}
        else:
            data.sample(address, pid=pid, period=len(expected))
            expected.append(memory[pid].get(address, f"[unknown]+{address:#x}"))
    random.Random(seed).shuffle(data.records)
    assert {row.period: row.stack[0] for row in seen(loaded(data, tmp_path))} == dict(enumerate(expected))


def test_samples_that_differ_in_one_thing_have_their_own_traces(tmp_path):
    data = shop(chains=True)
    other = data.event("instructions", chains=True)
    base = {"ip": SHOP, "pid": 7, "tid": 7, "callers": [SHOP + 8]}
    changes = [
        {"ip": SHOP + 1},
        {"pid": 8},
        {"tid": 8},
        {"cpu": 1},
        {"event": other},
        {"mode": Mode.HYPERVISOR},
    ]
    for change in [{}, *changes, {"callers": [SHOP + 9]}, {"callers": []}] * 2:
        data.sample(**base | change)
    traces = loaded(data, tmp_path).samples.trace.tolist()
    assert traces[:9] == traces[9:] and len(set(traces)) == 9


def test_kernel_modules_and_bpf(tmp_path):
    data = PerfData()
    module, program = KERNEL_START + 0x1000, KERNEL_START + 0x2000
    data.module(module, 0x100, "/lib/modules/6.12/snd-hda.ko.xz")
    data.kernel(anchor="_stext")
    data.build_id("/boot/vmlinux-6.12", b"k" * 20, mode=Mode.KERNEL)
    data.build_id("[snd_hda]", b"m" * 20, mode=Mode.KERNEL)
    data.ksymbol(program, 0x10, "bpf_prog_1_x")
    for address in KERNEL_START, module, program:
        data.sample(address)
    data.ksymbol(program, 0x10, "bpf_prog_1_x", removed=True)
    data.sample(program)
    profile = loaded(data, tmp_path)
    assert {(r.kind, r.path, r.build_id, r.start, r.size, r.anchor) for r in refs(profile)} == {
        (BinaryKind.KERNEL, "/boot/vmlinux-6.12", b"k" * 20, KERNEL_START, 0, "_stext"),
        (BinaryKind.MODULE, "/lib/modules/6.12/snd-hda.ko.xz", b"m" * 20, module, 0x100, ""),
        (BinaryKind.BPF, "bpf_prog_1_x", b"", program, 0x10, ""),
        (BinaryKind.UNMAPPED, "[unknown]", b"", 0, 0, ""),
    }
    assert set(profile.functions.mode) == {Level.KERNEL}


def test_a_hidden_kernel_holds_every_kernel_sample(tmp_path):
    data = PerfData()
    data.kernel(0, 0)
    data.sample(KERNEL_START)
    assert places(loaded(data, tmp_path)) == [kernel(0)]


@pytest.mark.parametrize(
    ("path", "start", "prot", "kind", "place"),
    [
        ("//anon", LIBRARY, 7, BinaryKind.JIT, "anon+0x7f0000000001"),
        ("[heap]", LIBRARY, 3, BinaryKind.OTHER, "[heap]+0x7f0000000001"),
        ("[vdso]", LIBRARY, 5, BinaryKind.VDSO, "[vdso]+0x1"),
        ("[vdso]", 0xF7000000, 5, BinaryKind.VDSO, "[vdso32]+0x1"),
        ("/bin/gone (deleted)", LIBRARY, 5, BinaryKind.FILE, "gone (deleted)+0x9001"),
    ],
)
def test_kinds_of_map(tmp_path, path, start, prot, kind, place):
    data = shop()
    data.mmap(7, start, 0x1000, path, offset=0x9000, prot=prot)
    data.sample(start + 1, pid=7)
    profile = loaded(data, tmp_path)
    assert ([ref.kind for ref in refs(profile)], places(profile)) == ([kind], [place])


def test_each_process_has_its_own_jit_code(tmp_path):
    data = shop()
    data.fork(8, 7)
    for pid in 7, 8:
        data.mmap(pid, 0x1000, 0x1000, "//anon")
        data.sample(0x1000, pid=pid)
    data.exit(8)
    lives = [(ref.pid, ref.began, ref.exited) for ref in refs(loaded(data, tmp_path))]
    assert lives == [(7, False, False), (8, True, True)]


def test_jitdump_code_shows_through_anonymous_maps_by_time(tmp_path):
    dump = struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
    for index, (time, name) in enumerate([(200, b"old\0"), (400, b"new\0")]):
        dump += (
            struct.pack("<IIQIIQQQQ", 0, 56 + 4 + 16, time, 7, 7, 0x1000, 0x1000, 16, index)
            + name
            + bytes(16)
        )
    (tmp_path / "jit-7.dump").write_bytes(dump)
    data = PerfData()
    data.event(switches={"sample_id_all", "use_clockid"}, clock_id=1)
    data.mmap(7, LIBRARY, 0x1000, tmp_path / "jit-7.dump", time=100)
    data.mmap(7, 0x1000, 0x1000, "//anon", time=250)
    data.mmap(7, 0x1000, 0x1000, "/lib/late.so", time=600)
    for address, time in (0x1001, 300), (0x1010, 300), (0x1001, 500), (0x1001, 700):
        data.sample(address, pid=7, time=time)
    profile = loaded(data, tmp_path)
    functions = profile.frames.function[profile.stacks.frame[profile.traces.stack[profile.samples.trace]]]
    assert [profile.functions.name[f] for f in functions] == ["old", f"{0x1010:#018x}", "new", f"{1:#018x}"]


def test_evidence_about_files(tmp_path):
    data = PerfData()
    disk = os.makedev(8, 1)
    maps = [{"inode": 5}, {"inode": 5, "generation": 3}, {"inode": 6, "generation": 1}]
    for pid, identity in enumerate(maps, 1):
        data.mmap(pid, SHOP, 0x1000, "/bin/rebuilt", device=disk, **identity)
    data.mmap(4, SHOP, 0x1000, "/bin/other", build_id=b"short")
    data.mmap(4, LIBRARY, 0x1000, "/bin/never-sampled")
    data.build_id("/bin/rebuilt", b"n" * 16)
    for pid in 1, 2, 3, 4:
        data.sample(SHOP, pid=pid)
    assert [(r.build_id, r.device, r.inode, r.inode_generation) for r in refs(loaded(data, tmp_path))] == [
        (b"", disk, 5, 3),  # the table describes the file that replaced it
        (b"n" * 16, disk, 6, 1),
        (b"short", 0, 0, 0),
    ]


def test_an_unresolved_offset_is_one_function(tmp_path):
    data = shop(chains=True)
    data.sample(SHOP + 0x10, pid=7, callers=[SHOP + 0x10])
    profile = loaded(data, tmp_path)
    assert stacks(profile) == [["shop+0x10", "shop+0x10r"]]
    assert (profile.functions.name, profile.functions.kind) == (
        ["0x0000000000000010"],
        [FunctionKind.UNRESOLVED],
    )
