import gzip
import lzma
import sys
from compression import zstd
from dataclasses import replace

import pytest

from perftui.core.binary import BinaryKind, BinaryRef, Host
from perftui.core.symbols import kernel
from tests.symbols.support import (
    BUILD_ID,
    GLOBAL,
    LABEL,
    OTHER_ID,
    compile_c,
    elf_bytes,
    frames_in,
    names_at,
    note,
    opened,
    symbols_of,
    this_host,
)

TEXT, MODULE, MOVED = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000, 0x200000
LISTING = f"""{TEXT:x} T _text
{TEXT + 0x40:x} t schedule
{TEXT + 0x50:x} r constant
{TEXT + 0x60:x} t $x
{TEXT + 0x80:x} T last
{MODULE:x} t probe\t[snd_hda]
"""
KERNEL = BinaryRef(BinaryKind.KERNEL, "[kernel.kallsyms]", start=TEXT, anchor="_text")
SND_HDA = BinaryRef(BinaryKind.MODULE, "/lib/modules/1.0/snd-hda.ko.xz", start=MODULE, size=4096)


@pytest.fixture(autouse=True)
def running_kernel(tmp_path, monkeypatch):
    files = {
        "LIVE_SYMBOLS": LISTING.encode(),
        "LIVE_NOTES": note(BUILD_ID),
        "LIVE_MODULES": f"snd_hda 4096 0 - Live {MODULE:#x}\n".encode(),
        "LIVE_MODULE_NOTES": note(OTHER_ID),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        monkeypatch.setattr(kernel, name, str(tmp_path / name))


def name_of(ref, host=None, **search):
    return names_at(opened(ref, host, **search), ref.start + 0x48)[0]


def test_which_lines_are_symbols():
    binary = opened(KERNEL, this_host())
    found = names_at(binary, TEXT - 1, TEXT + 0x50, TEXT + 0x60, TEXT + 0x90, TEXT + 0x2000, MODULE)
    assert found == [None, "schedule", "schedule", "last", None, None]


def test_the_same_build_is_named_wherever_it_lay():
    assert name_of(replace(KERNEL, build_id=BUILD_ID, start=TEXT + MOVED)) == "schedule"
    assert name_of(replace(KERNEL, build_id=OTHER_ID), this_host()) is None


def test_without_a_build_id_only_this_boot_is_named():
    assert name_of(KERNEL, this_host()) == "schedule"
    assert name_of(KERNEL, Host("elsewhere", "1.0")) is None
    assert name_of(KERNEL, this_host(ended_by=1000.0)) is None
    assert name_of(KERNEL, this_host(last_sample_time=1 << 62)) is None
    assert name_of(replace(KERNEL, start=TEXT + MOVED), this_host()) is None


def test_hidden_addresses(tmp_path):
    (tmp_path / "LIVE_SYMBOLS").write_text("0000000000000000 T _text\n")
    assert "kptr_restrict" in opened(KERNEL, this_host()).problem.remedy


def test_given_kallsyms_and_vmlinux_are_relocated(tmp_path):
    moved = replace(KERNEL, start=TEXT + MOVED)
    assert name_of(moved, kallsyms=kernel.LIVE_SYMBOLS) == "schedule"
    vmlinux = tmp_path / "vmlinux"
    vmlinux.write_bytes(elf_bytes([("_text", 0, 0, LABEL), ("idle", 0x40, 16, GLOBAL)], base=TEXT))
    assert name_of(moved, vmlinux=str(vmlinux)) == "idle"
    assert opened(moved, vmlinux=str(vmlinux)).code(TEXT + 0x40, 1).data == b"\x40"
    assert name_of(replace(moved, build_id=OTHER_ID), vmlinux=str(vmlinux)) is None


def test_a_module_in_kallsyms():
    moved = replace(SND_HDA, start=MODULE + 0x20)
    assert opened(SND_HDA).name == "[snd_hda]"
    assert name_of(SND_HDA, this_host()) == "probe"
    assert name_of(SND_HDA, this_host(ended_by=1000.0)) is None
    assert name_of(moved, this_host()) is None
    assert name_of(replace(moved, build_id=OTHER_ID)) == "probe"
    assert name_of(replace(SND_HDA, build_id=BUILD_ID), this_host()) is None
    assert name_of(SND_HDA, kallsyms=kernel.LIVE_SYMBOLS) == "probe"
    assert name_of(moved, kallsyms=kernel.LIVE_SYMBOLS) is None


@pytest.mark.skipif(sys.maxsize < 1 << 32, reason="relocations are applied for 64-bit modules only")
@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".xz", lzma.compress), (".zst", zstd.compress), (".gz", gzip.compress)]
)
def test_a_module_file(tmp_path, suffix, pack):
    built = compile_c(tmp_path / "object", "-r", "-nostdlib", "-ffunction-sections")
    (tmp_path / f"m.ko{suffix}").write_bytes(pack(built.read_bytes()))
    binary = opened(replace(SND_HDA, path=f"{tmp_path}/m.ko{suffix}", build_id=BUILD_ID))
    symbols = symbols_of(binary, MODULE, 4096)
    assert set(symbols) == {"hidden", "main"}
    assert (("inner", 3), ("hidden", 5)) in frames_in(binary, symbols["hidden"])
    assert frames_in(binary, symbols["main"]) == {(("main", 6),)}
    assert len(binary.code(*symbols["main"][2:]).data) == symbols["main"].size


def test_a_bpf_program():
    binary = opened(BinaryRef(BinaryKind.BPF, "bpf_prog_1_drop", start=MODULE, size=16))
    assert names_at(binary, MODULE + 15, MODULE + 16) == ["bpf_prog_1_drop", None]
