from dataclasses import replace
from unittest import mock

import pytest

from perftui.app.screens.diff import DiffScreen
from perftui.core.analysis.query import Query
from perftui.core.errors import PerftuiError
from perftui.core.view.diff.views import range_diff
from perftui.core.view.listing_style import AnnotateOptions
from tests.annotating.programs import TOTAL_C, total_profile
from tests.diffing.comparing import lines as stdio_lines
from tests.diffing.comparing import loading, named
from tests.driving import DEMO, after_keys, app_for, drive, picture, press, screen_lines, settle
from tests.profiles import make_profile

BEFORE = (
    "1000 x100 main;serve;split;lookup\n1000 x100 main;load;lookup\n1000 x700 main;serve\n1000 x100 main;old"
)
AFTER = "1000 x1100 main;serve;split;lookup\n1000 x100 main;load;lookup\n1000 x800 main;serve"


def seen(*keys, profiles=(BEFORE, AFTER), size=(100, 30), flags=""):
    with loading(profiles):
        found = after_keys(f"diff {' '.join(named(profiles))} {flags}", *keys, size=size)
    return [" ".join(line.split()) for line in found if line]


def has(found, *pieces):
    return any(all(piece in line for piece in pieces) for line in found)


def test_one_key_opens_the_path_of_the_change():
    found = seen("asterisk")
    assert found[0].startswith("1.00ms → 2.00ms (+1.00ms, +100.00%)")
    assert has(found[2:3], "20.00% +40.00% ██████ +1.00ms", "lookup")
    calls = [line.split()[-1] for line in found if "10.00% 55.00% +45.00% +1.00ms" in line]
    assert calls == ["split", "serve", "main"]


def test_wide_terminals_have_a_tree_for_each_side():
    assert has(seen(size=(140, 30)), "10.00% split │", "55.00% +45.00% +1.00ms split")


def test_the_trees_follow_the_cursor_and_reverse():
    assert has(seen("end", "r"), "▾ 10.00% 0.00% -10.00% -100us main")


def test_keys_change_the_computation_the_order_and_the_file():
    assert has(seen("c", "c", "c"), "20.00% 6.000000", "lookup")
    assert "serve" in seen("o")[2]
    found = seen("n", profiles=(BEFORE, AFTER, "1000 main;old"))
    assert has(found[:1], "[0] a → [2] c")
    assert has(found[2:3], "+90.00%", "old")


def test_filters_and_transforms_are_undone_by_escape():
    assert not has(seen("slash", "o", "l", "d", "enter"), "lookup")
    assert has(seen("m"), "10.00% +45.00%", "split")
    assert has(seen("m", "escape"), "20.00% +40.00%", "lookup")


def test_the_flame_graph_shows_vanished_stacks_and_keeps_the_function():
    found = seen("end", "v")
    assert has(found, "10.00% → 0.00% -10.00% -100us old")
    assert has(seen("v", "slash", "s", "p", "l", "enter"), "10.00% → 55.00% +45.00% +1.00ms matches")


def test_the_flame_graph_comes_to_rest():
    async def scenario(pilot):
        await press(pilot, "v")
        with mock.patch.object(pilot.app.screen, "show_status") as show_status:
            await pilot.pause(0.05)
        return show_status.call_count

    with loading([BEFORE, AFTER]):
        assert drive(app_for("diff a b"), scenario) <= 2


def test_the_dump_has_the_figures_of_stdio(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen("asterisk", "P")
    dump = [" ".join(line.split()) for line in (tmp_path / "perf.hist.0").read_text().splitlines()]
    for line in stdio_lines([BEFORE, AFTER]):
        assert has(dump, *line.split())
    assert "- 10.00% 55.00% +45.00% +1.00ms split" in dump


def test_without_stacks_the_keys_say_so():
    assert has(seen("asterisk", profiles=("1 f", "2 f")), "no call stacks")


@pytest.mark.parametrize("has_source", [True, False])
def test_annotations_align_after_lines_moved(tmp_path, has_source):
    (tmp_path / "old").mkdir()
    (tmp_path / "new").mkdir()
    before = total_profile(tmp_path / "old")
    after = total_profile(
        tmp_path / "new", samples="10 x6 total+2\n100 total+5;report+1\n230 total+10\n10 total+13"
    )
    (tmp_path / "new" / "total.c").write_text("\n\n" + TOTAL_C)
    program = after.binaries[0]
    program.lines = {at: [(file, line + 2) for file, line in places] for at, places in program.lines.items()}
    if not has_source:
        (tmp_path / "old" / "total.c").unlink()
    found = seen("a", "enter", profiles=(before, after), size=(140, 30), flags="-S total")
    old = "20.00% 10 } while" if has_source else "20.00% total.c:10"
    assert has(found, old, "60.00% +40.00% +200ns ~ 12 } while (--count);")
    assert has(found, "15.00% 100a: dec", "57.50% 100a: dec")


def test_a_range_is_compared_with_the_rest_until_escape():
    profile = make_profile("1000 x300 main;steady\n1000 x100 main;burst")
    inside = Query(times=((300_500_000, 2**62),))

    async def scenario(pilot):
        below = pilot.app.screen
        await pilot.app.push_screen(DiffScreen(range_diff(profile, inside), AnnotateOptions()))
        await settle(pilot)
        found = screen_lines(pilot.app)
        await press(pilot, "escape", "escape")
        assert pilot.app.screen is below
        assert isinstance(below, DiffScreen)
        return found

    with loading(["1 f", "1 f"]):
        found = drive(app_for("diff a b"), scenario)
    assert has(found, "+100.00%", "+100us", "burst")
    assert has(found, "-100.00%", "-99.7us", "steady")


@pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=["small", "large"])
@pytest.mark.parametrize("key", ["asterisk", "v", "a"])
def test_picture(snap_compare, monkeypatch, key, size):
    monkeypatch.chdir(DEMO.parent)
    assert picture(snap_compare, "diff demo/before.data demo/after.data --binary-dir demo", key, size=size)


def test_a_range_needs_a_rest_to_be_compared_with():
    with pytest.raises(PerftuiError, match="nothing is left"):
        range_diff(make_profile("1000 x300 main"), Query(times=((0, 2**62),)))


def test_a_truncated_file_is_named_on_screen():
    cut = make_profile(BEFORE)
    cut = replace(cut, recording=replace(cut.recording, notices=["Half of it is missing."]))
    assert has(seen(profiles=(AFTER, cut), size=(80, 24)), "Health (!): b: Half of it is missing.")
    assert has(seen("exclamation_mark", profiles=(AFTER, cut)), "Health of b: 1 notice")


def test_trees_need_stacks_on_every_side():
    found = seen("asterisk", profiles=(BEFORE, "1000 x200 lookup"))
    assert has(found, "b has no call stacks")
    assert not has(found, "split")


def test_a_narrow_screen_keeps_the_columns_of_the_compared_file():
    titles = seen(profiles=[BEFORE, *[AFTER] * 5], size=(80, 24), flags="-o 5")[1]
    assert "Delta Abs/5" in titles and "Change/5 ~" in titles
