import lzma
import os
import shutil
import struct

import pytest

from tests.symbols.support import (
    GLOBAL,
    LABEL,
    LOCAL,
    SOURCE,
    TEXT_OFFSET,
    WEAK,
    compile_c,
    elf_bytes,
    file_ref,
    frames_in,
    names_at,
    opened,
    run,
    symbols_of,
    words,
)

INLINED = (("inner", 3), ("hidden", 5))


@pytest.fixture
def made(tmp_path):
    def make(*symbols, **shape):
        (tmp_path / "made").write_bytes(elf_bytes(symbols, **shape))
        return opened(file_ref(tmp_path / "made"))

    return make


@pytest.mark.parametrize(
    "flags",
    [("-pie", "-fPIE"), ("-no-pie",), ("-fuse-ld=lld",), ("-Wl,-z,now", "-gz"), ("-gdwarf-4",)],
    ids=" ".join,
)
def test_a_linked_program_has_symbols_stubs_and_inlined_frames(tmp_path, flags):
    if "lld" in flags[0] and not shutil.which("ld.lld"):
        pytest.skip("needs lld")
    path = compile_c(tmp_path / "program", *flags)
    binary = opened(file_ref(path))
    symbols = symbols_of(binary)
    assert {"main", "hidden", "puts@plt", "puts@got"} <= set(symbols)
    assert binary.problem is None
    assert INLINED in frames_in(binary, symbols["hidden"])
    code = binary.code(symbols["main"].start, symbols["main"].size).data
    assert names_at(binary, path.read_bytes().index(code)) == ["main"]
    assert binary.section(".eh_frame_hdr").data[0] == 1
    assert binary.section(".absent") is None


@pytest.mark.parametrize("word", [4, 8])
@pytest.mark.parametrize("order", "<>")
def test_sizes_gaps_and_nesting(made, word, order):
    symbols = (
        ("outer", 0, 32, GLOBAL),
        ("nested", 8, 4, LOCAL),
        ("bare", 64, 0, LABEL),
        ("last", 96, 0, LOCAL),
    )
    binary = made(*symbols, word=word, order=order)
    expected = {0: "outer", 8: "nested", 12: "outer", 32: None, 95: "bare", 255: "last", 256: None}
    assert names_at(binary, *(TEXT_OFFSET + at for at in expected)) == list(expected.values())


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        (("unsized", 0, 0, GLOBAL), ("sized", 0, 8, WEAK)),
        (("weakly", 0, 8, WEAK), ("local", 0, 8, LOCAL)),
        (("locally", 0, 8, LOCAL), ("global", 0, 8, GLOBAL)),
        (("__malloc", 0, 8, GLOBAL), ("malloc", 0, 8, GLOBAL)),
        (("short", 0, 8, GLOBAL), ("longer", 0, 8, GLOBAL)),
        (("SyS_read", 0, 8, GLOBAL), ("sys_read", 0, 8, GLOBAL)),
    ],
)
def test_the_alias_that_perf_prefers(made, loser, winner):
    assert names_at(made(loser, winner), TEXT_OFFSET) == [winner[0]]


def test_thumb_functions_and_mapping_symbols(made):
    binary = made(("arm", 0, 16, GLOBAL), ("thumb", 17, 16, GLOBAL), ("$d", 20, 0, LABEL), machine=40, word=4)
    assert names_at(binary, TEXT_OFFSET + 16, TEXT_OFFSET + 20) == ["thumb", "thumb"]
    assert binary.code(0x1000, 2) == (b"\0\1", "arm")
    assert binary.code(0x1010, 2) == (b"\x10\x11", "thumb")


def test_mini_debug_info(made, tmp_path):
    packed = lzma.compress(elf_bytes([("packed", 0, 8, LOCAL)]))
    image = elf_bytes([], extra=[(".gnu_debugdata", 1, packed)])
    without_symtab = image.replace(struct.pack("<II", 7, 2), struct.pack("<II", 7, 1))
    (tmp_path / "mini").write_bytes(without_symtab)
    assert names_at(opened(file_ref(tmp_path / "mini")), TEXT_OFFSET) == ["packed"]


def test_names_are_printable(made):
    assert names_at(made(("a\x1b[2J", 0, 8, GLOBAL)), TEXT_OFFSET) == ["a\\x1b[2J"]
    assert opened(file_ref("/lib/\x1b.so")).name == "\\x1b.so"


def test_source_checksums(made):
    md5 = bytes(range(16))
    folders, files = b"\1\1\x08\1/src\0", b"\3\1\x08\2\x0b\5\x1e\1a.c\0\0" + md5
    unit = struct.pack("<HBBI", 5, 8, 0, 0) + bytes(5) + b"\1" + folders + files
    binary = made(extra=[(".debug_info", 1, b"x"), (".debug_line", 1, struct.pack("<I", len(unit)) + unit)])
    assert binary.source_stamp("/src/a.c", 0).md5 == md5
    assert binary.source_stamp("/src/b.c", 0).md5 == b""


def test_a_file_that_is_replaced_while_open_keeps_its_answers(program):
    binary = opened(file_ref(program))
    hidden = symbols_of(binary)["hidden"]
    program.unlink()
    program.write_bytes(b"another")
    assert INLINED in frames_in(binary, hidden)


def test_a_file_that_is_truncated_while_open_gives_no_answers(program):
    binary = opened(file_ref(program))
    hidden = symbols_of(binary)["hidden"]
    os.truncate(program, 100)
    assert frames_in(binary, hidden) == {()}
    assert binary.code(hidden.start, hidden.size) is None
    assert "hidden" not in symbols_of(binary)


@pytest.mark.parametrize(("folder", "source"), [("./src", "a.c"), (".", "src/src/a.c")])
def test_a_relative_build_folder_shows_once(tmp_path, folder, source):
    (tmp_path / "src/src").mkdir(parents=True)
    (tmp_path / source).write_text(SOURCE)
    run("cc", "-g", f"-fdebug-prefix-map={tmp_path}={folder}", "-o", "program", source, cwd=tmp_path)
    binary = opened(file_ref("/program", b""), symfs=str(tmp_path))
    [[frame]] = binary.source_frames(words(symbols_of(binary)["main"].start))
    assert frame.file == os.path.normpath(f"{folder}/{source}")
