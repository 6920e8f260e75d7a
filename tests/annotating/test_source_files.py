import hashlib
import os

import pytest

from perftui.core.binary import SourceStamp
from perftui.core.source import Match, SourceOptions, read_source

BUILT = 1_000_000
BY_DATE = SourceStamp(b"", BUILT)
BY_CHECKSUM = SourceStamp(hashlib.md5(b"old\n").digest(), BUILT)


def write(path, content=b"old\n", date=BUILT - 1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (date, date))
    return str(path)


def read(path, stamp, options):
    return read_source(path, lambda: stamp, options)


@pytest.mark.parametrize(
    ("stamp", "content", "date", "match", "lines"),
    [
        (BY_DATE, b"old\n", BUILT, Match.SAME, ["old"]),
        (BY_DATE, b"new\n", BUILT + 1, Match.NEWER, ()),
        (BY_CHECKSUM, b"old\n", BUILT + 1, Match.SAME, ["old"]),
        (SourceStamp(BY_CHECKSUM.md5[::-1], BUILT), b"old\n", BUILT + 1, Match.SAME, ["old"]),
        (BY_CHECKSUM, b"new\n", BUILT - 1, Match.OTHER_CHECKSUM, ()),
    ],
)
def test_the_checksum_decides_or_else_the_date(tmp_path, stamp, content, date, match, lines):
    found = read(write(tmp_path / "a.c", content, date), stamp, SourceOptions())
    assert (found.match, found.lines) == (match, lines)


def test_a_source_folder_prefers_the_longest_tail(tmp_path):
    write(tmp_path / "a.c")
    nested = write(tmp_path / "src/a.c")
    assert read("/gone/obj/../src/a.c", BY_DATE, SourceOptions((str(tmp_path),))).path == nested


@pytest.mark.parametrize("namesake", ["string.h", "include/string.h"])
def test_a_namesake_does_not_replace_a_file_that_is_still_there(tmp_path, namesake):
    write(tmp_path / "project" / namesake)
    system = write(tmp_path / "include/string.h")
    assert read(system, BY_DATE, SourceOptions((str(tmp_path / "project"),))).path == system


def test_a_matching_file_beats_an_earlier_one_that_has_changed(tmp_path):
    write(tmp_path / "one/a.c", b"new\n")
    right = write(tmp_path / "two/a.c")
    folders = (str(tmp_path / "one"), str(tmp_path / "two"))
    assert read("/gone/a.c", BY_CHECKSUM, SourceOptions(folders)).path == right


@pytest.mark.parametrize(("strip", "tail"), [(0, "gone/src/a.c"), (1, "src/a.c"), (9, "a.c")])
def test_prefix(tmp_path, strip, tail):
    moved = write(tmp_path / tail)
    assert read("/gone/src/a.c", BY_DATE, SourceOptions((), str(tmp_path), strip)).path == moved


def test_a_fresh_copy_is_unchecked(tmp_path):
    write(tmp_path / "a.c", date=BUILT + 1)
    found = read("/gone/a.c", BY_DATE, SourceOptions((str(tmp_path),)))
    assert (found.match, found.lines) == (Match.UNCHECKED, ["old"])


def test_lines_end_where_a_compiler_ends_them(tmp_path):
    path = write(tmp_path / "a.c", b"\xef\xbb\xbfone\r\n\x0ctwo\rthree")
    assert read(path, BY_DATE, SourceOptions()).lines == ["one", "\x0ctwo", "three"]


def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.c")
    for path in (tmp_path / "pipe.c", tmp_path, tmp_path / "gone.c", tmp_path / ("long" * 99)):
        assert read(str(path), BY_DATE, SourceOptions()).match is Match.MISSING
