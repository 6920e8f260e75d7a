import os

import pytest

from perftui.core.symbols import cache, lines
from tests.symbols.support import file_ref, frames_in, opened, symbols_of


@pytest.fixture
def frames(built, monkeypatch):
    monkeypatch.setattr(lines, "CACHED_FROM_BYTES", 0)

    def look_up():
        binary = opened(file_ref(built))
        return frames_in(binary, symbols_of(binary)["hidden"])

    return look_up


def test_a_second_run_converts_nothing(frames, monkeypatch):
    first = frames()
    monkeypatch.setattr(lines, "dwarf_image", lambda *_: pytest.fail("converted again"))
    assert frames() == first != {()}


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"inner", b"wrong")]
)
def test_a_damaged_entry_changes_nothing(frames, own_home, damage):
    first = frames()
    [entry] = (own_home / ".cache/perftui/symbols").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert frames() == first


def test_an_unwritable_folder_changes_nothing(frames, own_home):
    (own_home / ".cache").write_text("not a folder")
    assert (("inner", 3), ("hidden", 5)) in frames()


def test_an_outdated_entry_is_not_used():
    cache.store("entry", "old", b"data")
    assert (cache.load("entry", "old"), cache.load("entry", "new")) == (b"data", None)


def test_the_least_recently_used_entry_goes_first(monkeypatch):
    monkeypatch.setattr(cache, "LIMIT_BYTES", 250)
    for age, name in enumerate("ab"):
        cache.store(name, "", bytes(100))
        os.utime(cache.use(name), (age, age))
    cache.load("a", "")
    cache.store("c", "", bytes(100))
    assert sorted(os.listdir(cache.folder())) == ["a", "c"]
