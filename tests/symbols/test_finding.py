import http.server
import os
import shutil
import subprocess
import threading
import time
from dataclasses import replace
from functools import partial

import pytest

from perftui.core.binary import BinaryKind, BinaryRef, Host
from perftui.core.symbols import evidence
from perftui.core.symbols.files import File
from tests.symbols.support import (
    BUILD_ID,
    OTHER_ID,
    compile_c,
    file_ref,
    opened,
    run,
    symbols_of,
    this_host,
)

BY_ID = f".build-id/{BUILD_ID[:1].hex()}/{BUILD_ID[1:].hex()}"


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, target)


def split(program, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)


def mapped(path, **facts):
    status = path.stat()
    return file_ref(path, b"", **{"device": status.st_dev, "inode": status.st_ino, **facts})


def test_another_build_is_refused(program):
    binary = opened(file_ref(program, OTHER_ID))
    assert symbols_of(binary) == {}
    assert "another build" in binary.problem.reason
    assert "--binary-dir" in binary.problem.remedy


def test_a_short_build_id_matches_its_padded_form(tmp_path):
    path = compile_c(tmp_path / "program", build_id=BUILD_ID[:8])
    assert "main" in symbols_of(opened(file_ref(path, BUILD_ID[:8] + bytes(12))))


@pytest.mark.parametrize("place", [f".debug/{BY_ID}/elf", "root/gone/program", "dir/deep/renamed"])
def test_a_lost_binary_is_found_elsewhere(built, own_home, place):
    put(built, own_home / place)
    binary = opened(file_ref("/gone/program"), symfs=f"{own_home}/root", binary_dirs=(f"{own_home}/dir",))
    assert "hidden" in symbols_of(binary)


@pytest.mark.parametrize(
    "place", ["bin/p.dbg", "bin/.debug/p.dbg", "usr/lib/debug/bin/p.dbg", f"usr/lib/debug/{BY_ID}.debug"]
)
def test_debug_files(built, tmp_path, place):
    split(put(built, tmp_path / "bin/program"), tmp_path / place)
    binary = opened(file_ref("/bin/program"), symfs=str(tmp_path))
    assert binary.code(*symbols_of(binary)["hidden"][2:])
    assert binary.section(".debug_info")


def test_a_debug_file_alone_names_the_same_offsets(program, tmp_path):
    expected = symbols_of(opened(file_ref(program)))["hidden"]
    split(program, tmp_path / "debug/p.dbg")
    program.unlink()
    binary = opened(file_ref(program), binary_dirs=(str(tmp_path),))
    assert symbols_of(binary, expected.start, 1) == {"hidden": expected}
    assert binary.code(expected.start, 1) is None


def test_without_a_build_id_the_debug_link_checksum_decides(tmp_path):
    program = compile_c(tmp_path / "program", build_id=b"")
    split(program, tmp_path / "p.dbg")
    assert "hidden" in symbols_of(opened(mapped(program), this_host()))
    with (tmp_path / "p.dbg").open("ab") as file:
        file.write(b"\0")
    binary = opened(mapped(program), this_host())
    assert "hidden" not in symbols_of(binary)
    assert "stripped" in binary.problem.reason and "checksum" in binary.problem.reason


def refusal(ref, host):
    problem = opened(ref, host).problem
    return problem.reason if problem else ""


def test_evidence_without_a_build_id(program, own_home):
    assert refusal(mapped(program), this_host()) == ""
    assert refusal(mapped(program), replace(this_host(), name="container")) == ""
    assert "inode" in refusal(mapped(program, inode=program.stat().st_ino + 1), this_host())
    assert "elsewhere" in refusal(file_ref(program, b""), Host("elsewhere", "1.0"))
    earlier = this_host(ended_by=time.time() - 60)
    assert "changed since" in refusal(mapped(program), earlier)
    os.utime(program, (1, 1))  # as `cp -p` leaves it
    assert "changed since" in refusal(mapped(program), earlier)
    os.link(program, program.with_name("another-name"))
    assert "changed since" in refusal(mapped(program), earlier)
    (own_home / ".debug" / BY_ID).mkdir(parents=True)
    os.link(program, own_home / ".debug" / BY_ID / "elf")
    assert refusal(mapped(program), earlier) == ""


def recorded(start, end, monkeypatch, **facts):
    """A host that recorded between two times, in seconds from now. Its clock shows 1,000 s now."""
    monkeypatch.setattr(evidence, "_perf_clock", lambda: at(0))
    facts = {"ended_by": time.time() + end, **facts}
    return this_host(first_sample_time=at(start), last_sample_time=at(end), **facts)


def at(seconds):
    return (1000 + seconds) * 10**9


def test_copying_a_recording_does_not_hide_a_rebuild(program, monkeypatch):
    copied = recorded(-90, -60, monkeypatch, ended_by=time.time() + 60)
    assert "changed since" in refusal(mapped(program), copied)


def test_a_file_rewritten_after_it_was_mapped_is_refused(program, monkeypatch):
    os.utime(program, (0, time.time() - 30))
    host = recorded(-60, 0, monkeypatch)
    assert "rewritten during" in refusal(mapped(program, mapped_at=at(-40)), host)
    assert refusal(mapped(program, mapped_at=at(-20)), host) == ""


def test_a_build_id_that_perf_read_from_a_replacement_is_not_believed(program, monkeypatch):
    os.utime(program, (0, time.time() - 30))
    host = recorded(-60, 0, monkeypatch)
    ref = replace(mapped(program, mapped_at=at(-40)), build_id=BUILD_ID, has_late_id=True)
    other = replace(ref, inode=ref.inode + 1)
    assert "rewritten during" in refusal(ref, host)
    assert refusal(other, host)
    assert refusal(replace(ref, mapped_at=at(-20)), host) == ""
    assert refusal(replace(other, has_late_id=False), host) == ""
    assert refusal(other, replace(host, name="elsewhere")) == ""
    assert refusal(replace(other, mapped_at=at(-85)), recorded(-90, -60, monkeypatch)) == ""  # built again


def test_a_reused_inode_is_refused(program, monkeypatch):
    monkeypatch.setattr(File, "generation", lambda file: 5)
    assert opened(mapped(program, inode_generation=5), this_host()).problem is None
    assert "reused" in opened(mapped(program, inode_generation=4), this_host()).problem.reason


def test_a_fifo_is_not_opened(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "fifo")
    monkeypatch.setattr(os, "open", lambda path, flags: pytest.fail(f"opened {path}"))
    assert "not a regular file" in opened(file_ref(tmp_path / "fifo")).problem.reason


def test_a_live_process_keeps_its_deleted_program(tmp_path):
    program = compile_c(tmp_path / "waits", "-Dputs(x)=getchar()", "-D_STDIO_H", "-Wno-implicit")
    with subprocess.Popen([program], stdin=subprocess.PIPE) as process:
        program.unlink()
        assert "hidden" in symbols_of(opened(file_ref(f"{program} (deleted)", pid=process.pid)))


def test_the_running_vdso_serves_only_this_boot_and_word_size():
    ref = BinaryRef(BinaryKind.VDSO, "[vdso]", start=1 << 46)
    assert any("clock_gettime" in name for name in symbols_of(opened(ref, this_host())))
    assert symbols_of(opened(ref, Host("elsewhere", "1.0"))) == {}
    assert symbols_of(opened(replace(ref, start=0xF7000000), this_host())) == {}
    assert symbols_of(opened(replace(ref, build_id=OTHER_ID), this_host())) == {}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `served` on loopback, as a debuginfod server would."""
    monkeypatch.setenv("no_proxy", "*")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()


def test_debuginfod_is_asked_only_when_listed_and_only_once(built, tmp_path, server, monkeypatch):
    served = put(built, tmp_path / f"served/buildid/{BUILD_ID.hex()}/executable")
    monkeypatch.setenv("DEBUGINFOD_URLS", server)
    assert symbols_of(opened(file_ref("/gone"))) == {}
    assert "hidden" in symbols_of(opened(file_ref("/gone"), debuginfod_urls=(server,)))
    served.unlink()
    assert "hidden" in symbols_of(opened(file_ref("/gone"), debuginfod_urls=(server,)))


def test_a_server_that_sends_another_build_is_not_believed(built, tmp_path, server, own_home):
    put(built, tmp_path / f"served/buildid/{OTHER_ID.hex()}/executable")
    binary = opened(file_ref("/gone", OTHER_ID), debuginfod_urls=(server,))
    assert "another build" in binary.problem.reason
    assert list((own_home / ".cache/perftui/symbols").iterdir()) == []
