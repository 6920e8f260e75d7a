import os
from dataclasses import replace

import pytest

from perftui.app.background import Job
from perftui.app.screens.annotate import AnnotateScreen
from perftui.app.screens.application import PerftuiApp
from perftui.core.analysis.inlining import with_inline_frames
from perftui.core.analysis.query import Basis, Query
from perftui.core.binary import SourceFrame
from perftui.core.view.cells import Cell, Tone
from perftui.core.view.listing_style import AnnotateOptions, ListingStyle, Mode
from tests import driving
from tests.annotating.programs import total_profile, with_branches


def app_for(profile, query=None, **style):
    options = AnnotateOptions(style=ListingStyle(**style))
    load = Job(lambda _: profile)
    return PerftuiApp([("perf.data", load)], lambda _: AnnotateScreen(profile, query or Query(), 0, options))


async def press(pilot, *keys):
    """Also waits for the source, whose work starts only after a repaint."""
    await driving.settle(pilot)
    for key in (None, *keys):
        await driving.press(pilot, *filter(None, [key]))
        while isinstance(screen := pilot.app.screen, AnnotateScreen) and screen.listing.source is None:
            await driving.settle(pilot)


def cursor_line(screen):
    return " ".join(screen.listing.row(screen.view.cursor).text.split())


def drive(app, *steps, observe=cursor_line):
    """What is observed on opening, and after each step's keys."""

    async def scenario(pilot):
        seen = []
        for step in ("", *steps):
            await press(pilot, *step.split())
            seen.append(observe(app.screen))
        return seen

    return driving.drive(app, scenario, size=(80, 24))


ADD, DEC, JNE, CALL = "60.00 2: addq (%rdi), %rax", "30.00 decq %rsi", "10.00 ↑ jne 2", "→ callq report"


def test_opens_on_the_hottest_line_and_tab_cycles(tmp_path):
    steps = "tab", "tab", "tab", "shift+tab", "home H"
    assert drive(app_for(total_profile(tmp_path)), *steps) == [ADD, DEC, JNE, ADD, JNE, ADD]


def test_enter_follows_jumps_and_calls_and_esc_returns():
    steps = "shift+tab", "enter", "down enter", "escape", "left"
    assert drive(app_for(total_profile()), *steps) == [ADD, JNE, ADD, "100.00 ← retq", CALL, JNE]


def test_opens_on_the_hottest_line_of_an_inlined_function():
    profile = total_profile()
    step, total = SourceFrame("step", "step", "step.h", 1), SourceFrame("total", "total", "total.c", 10)
    profile.binaries[0].source_frames = lambda addresses: [
        (step, total) if address in (0x100A, 0x100D) else (total,) for address in addresses.tolist()
    ]
    profile = with_inline_frames(profile)
    screen = AnnotateScreen(profile, Query(), 0, AnnotateOptions(), profile.functions.name.index("step"))
    assert drive(PerftuiApp([("perf.data", Job(lambda _: profile))], lambda _: screen)) == [DEC]


def test_e_cycles_through_the_events():
    profile = total_profile(samples="1 total+2\n1 @1 total+10", events=("a", "b"))
    assert drive(app_for(profile), "e", "e") == [
        "100.00 2: addq (%rdi), %rax",
        "100.00 decq %rsi",
        "100.00 2: addq (%rdi), %rax",
    ]


def test_a_function_without_samples_can_be_entered():
    assert drive(app_for(total_profile(samples="1 total+5")), "enter")[-1] == "nop"


def test_the_cursor_keeps_its_place_through_the_modes(tmp_path):
    loop = "20.00 10 } while (--count);"
    seen = drive(
        app_for(total_profile(tmp_path)),
        *("tab s", "S", "enter", "escape"),
        observe=lambda screen: (screen.listing.outline.mode, cursor_line(screen)),
    )
    assert seen[1:] == [(Mode.ASSEMBLY, DEC), (Mode.SOURCE, loop), (Mode.MIXED, DEC), (Mode.SOURCE, loop)]


def test_source_mode_opens_on_its_own_hottest_line(tmp_path):
    assert drive(app_for(total_profile(tmp_path), mode=Mode.SOURCE)) == ["50.00 50.00 9 report();"]


def test_style_keys(tmp_path):
    expected = {
        "t": "60 2: addq (%rdi), %rax",
        "t t p": "30.00 2: addq (%rdi), %rax",
        "p b f": "75.00 1002: addq (%rdi), %rax",
        "b f J l": "60.00 1 2: addq (%rdi), %rax // add.h:1",
        "J l C": "30.00 2: addq (%rdi), %rax",
        "C O O down": "9 report();",
        "k": "report();",
        "down": "5: → callq report",
        "o": "1005: → callq 2000 <report>",
    }
    assert drive(app_for(total_profile(tmp_path)), *expected)[1:] == list(expected.values())


def test_search():
    steps = "slash % r enter", "n", "N", "question_mark c a l l enter"
    assert drive(app_for(total_profile()), *steps)[1:] == [
        DEC,
        "movl 0x1ff3(%rip), %eax # table+0x8",
        DEC,
        CALL,
    ]


def test_functions_by_cost():
    seen = drive(
        app_for(total_profile(samples="9 total\n5 missing\n1 report")),
        *("greater_than_sign", "greater_than_sign", "less_than_sign"),
        observe=lambda screen: (screen.listing.annotation.routine.symbol.name, screen.status.text),
    )
    assert [name for name, _ in seen] == ["total", "report", "report", "total"]
    assert seen[2][1] == "No function costs less"


@pytest.mark.parametrize(
    ("name", "stem"), [("total", "total"), ("../a/b<c, d>", "_._a_b_c_d_"), ("x" * 999, "x" * 100)]
)
def test_dumps_stay_in_the_folder_and_never_overwrite(tmp_path, monkeypatch, name, stem):
    monkeypatch.chdir(tmp_path)
    profile = total_profile()
    profile = replace(profile, functions=replace(profile.functions, name=[name, "report"]))
    status = drive(app_for(profile), "P", "P", observe=lambda screen: screen.status.text)[-1]
    assert sorted(os.listdir()) == [f"{stem}.annotation.0", f"{stem}.annotation.1"]
    assert status == f"Wrote {tmp_path}/{stem}.annotation.1"
    assert "60.00     2:   addq" in (tmp_path / f"{stem}.annotation.0").read_text()


def test_missing_source_leaves_the_assembly_and_a_notice(tmp_path):
    profile = total_profile(tmp_path)
    (tmp_path / "total.c").unlink()
    ((line, notice),) = drive(
        app_for(profile), observe=lambda screen: (cursor_line(screen), screen.notice.text)
    )
    assert (line, notice) == (ADD, f"{tmp_path}/total.c was not found; name its folder with --source-dir")


def test_a_function_without_code_returns_to_the_screen_below():
    profile = total_profile(samples="9 total\n5 missing")

    async def scenario(pilot):
        await press(pilot)
        below = pilot.app.screen
        await pilot.app.push_screen(AnnotateScreen(profile, Query(), 1, AnnotateOptions()))
        await press(pilot)
        assert pilot.app.screen is below
        assert below.status.text.startswith("cannot annotate missing: the code of app was not found")
        await pilot.press("escape")
        assert pilot.app.return_code == 0

    driving.drive(app_for(profile), scenario)


def test_the_command_opens_the_costliest_function():
    lines = driving.after_keys(f"annotate {driving.demo('after')} --no-source")
    assert lines[0] == "hit_sphere  raytrace"
    assert lines[1].startswith("725 own samples")


def test_source_is_coloured_from_inside_a_comment(tmp_path):
    app = app_for(total_profile(tmp_path), mode=Mode.SOURCE)
    ((comment, heading),) = drive(
        app, observe=lambda screen: (screen.view.paint(1, 80), screen.view.paint(2, 80))
    )
    assert Cell("   the items. */", Tone.DIM) in comment
    assert Cell("long", Tone.JIT) in heading


@pytest.mark.parametrize(("keys", "size"), [("shift+tab", (80, 24)), ("S", (80, 24)), ("s", (40, 10))])
def test_pictures(snap_compare, tmp_path, monkeypatch, keys, size):
    monkeypatch.chdir(tmp_path)
    app = app_for(total_profile(tmp_path.relative_to(tmp_path)))
    assert snap_compare(app, terminal_size=size, run_before=lambda pilot: press(pilot, keys))


def test_picture_with_ipc(snap_compare):
    loop, call = (0x100D, 0x1002, 2), (0x1005, 0x2000, 4)
    profile = with_branches(
        total_profile(samples="1 total;report"), [[loop, call, (0x2001, 0x100A, 1), loop]]
    )
    assert snap_compare(
        app_for(profile, Query(basis=Basis.BRANCHES)), run_before=lambda pilot: press(pilot, "c")
    )
