"""The report screen, driven by keys."""

import asyncio
import re
import signal
import threading
import time

import pytest
from textual.screen import Screen

from perftui.app.background import Job
from perftui.app.screens.application import PerftuiApp
from perftui.core.progress import Cancelled, Phase
from tests.driving import after_keys, app_for, demo, drive, output, picture, press, screen_lines, settle
from tests.reporting.recordings import named_recording

REPORT = f"report {demo()}"
TALL = (120, 50)


def table(lines):
    """The lines that hold a percentage, without the timeline's."""
    return [" ".join(line.rstrip("▁▂▃▄▅▆▇█ ").split()) for line in lines[2:] if re.search(r"\d\.\d\d%", line)]


def status(lines):
    return lines[-3]


def test_moving_and_opening():
    assert status(after_keys(REPORT, "down", "down", "up")).startswith("[.] main")
    assert status(after_keys(REPORT, "end", "home")).startswith("[.] _start")
    assert table(after_keys(REPORT, "enter"))[1:8] == [
        "└─▾ 86.84% _start",
        "▾ 86.84% main",
        "▾ 86.84% render",
        "▾ 86.38% render_row",
        "▾ 86.04% trace_ray",
        "├─▸ 71.40% shade",
        "└─▸ 14.65% find_hit",
    ]
    assert after_keys(
        REPORT, "right", "right", "right", "left", "left", "left", "left", "left"
    ) == after_keys(REPORT)
    assert after_keys(REPORT, "E", "C") == after_keys(REPORT, "e", "e") == after_keys(REPORT, "plus", "plus")


def test_one_key_goes_down_the_hottest_path():
    assert status(after_keys(REPORT, "asterisk")).startswith("find_hit")


def test_the_mouse_moves_and_opens():
    async def scenario(pilot):
        for _ in range(2):
            await pilot.click(offset=(30, 4))
            await settle(pilot)
        return screen_lines(pilot.app)

    assert drive(app_for(REPORT), scenario) == after_keys(REPORT, "down", "enter")


@pytest.mark.parametrize(
    ("keys", "flags"),
    [
        (["r"], "-g callee"),
        (["g"], "-g fractal"),
        (["s", *"sym", "enter"], "-s sym"),
        (["L", *"10", "enter"], "--percent-limit 10"),
        (["slash", *"^re", "enter"], "--symbol-filter ^re"),
        (["t", "F"], "-c raytrace --percentage relative"),
        (["down", "down", "f"], "--focus render"),
        (["down", "down", "x"], "--hide render"),
        (["down", "m", "R"], "--merge main --collapse-recursion"),
        (["v"], "--top-down"),
        (["f4"], "--bottom-up"),
        (["f6"], "--hierarchy"),
    ],
)
def test_keys_give_what_flags_give_and_the_dump_holds_it(keys, flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    after_keys(REPORT, *keys, "E", "P")
    dumped = re.findall(r"[\w.%]+", (tmp_path / "perf.hist.0").read_text())
    assert dumped == re.findall(r"[\w.%]+", output(f"{REPORT} {flags} -q"))


def test_ordering_by_self_keeps_the_cursor_on_its_function():
    lines = after_keys(REPORT, "down", "o")
    assert table(lines)[0].endswith("find_hit")
    assert status(lines).startswith("[.] main")


def test_zooms_show_in_a_line_and_escape_undoes_the_last():
    assert "Zoom: dso raytrace › command raytrace › kernel › " in after_keys(REPORT, "d", "t", "k")[2]
    assert table(after_keys(REPORT, "k")) == []
    assert after_keys(REPORT, "d", "t", "escape") == after_keys(REPORT, "d")
    assert after_keys(REPORT, "d", "d") == after_keys(REPORT)


def test_the_filter_applies_while_typing_and_escape_drops_it():
    assert table(after_keys(REPORT, "slash", *"crc")) == ["▸ 2.75% 2.75% encoder raytrace [.] crc32"]
    assert len(table(after_keys(REPORT, "slash", *"crc", "escape"))) == len(table(after_keys(REPORT)))


def test_every_key_is_harmless_when_nothing_is_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = [*"aefxmyYdt", "enter", "right", "left", "asterisk", "end", "E", "C"]
    lines = after_keys(
        REPORT, "k", *[*[view, *keys] for view in ("f2", "f3", "f4", "f5", "f6")], "P", size=TALL
    )
    assert status(lines).startswith("Wrote")


def test_a_wrong_sort_key_is_reported_and_the_view_stays():
    for key in ("zzz", "cycles"):
        lines = after_keys(REPORT, "s", *key, "enter")
        assert key in "".join(lines[-6:])
        assert table(lines) == table(after_keys(REPORT))


def test_the_dump_never_overwrites_and_says_where_it_went(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "perf.hist.0").write_text("mine")
    (tmp_path / "perf.hist.1").symlink_to("elsewhere")
    assert status(after_keys(REPORT, "P", size=(300, 30))) == f"Wrote {tmp_path}/perf.hist.2"
    assert (tmp_path / "perf.hist.0").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()


def test_a_folder_that_cannot_be_written_is_reported_and_the_view_stays(monkeypatch):
    monkeypatch.chdir("/proc")
    lines = after_keys(REPORT, "P")
    assert status(lines).startswith("cannot write perf.hist.0: ")
    assert table(lines) == table(after_keys(REPORT))


def test_tab_changes_the_event(tmp_path):
    flags = named_recording(tmp_path, [(1, ["f"], 0), (2, ["g"], 1)], events=("cycles", "misses"))
    lines = after_keys(f"report {flags}", "tab")
    assert "misses (2/2, Tab)" in lines[0]
    assert table(lines)[0].endswith("[.] g")


def test_names_stay_text(tmp_path):
    names = ["[bold red]x[/]", "\x1b[2J漢字\udce9"]
    command = f"report {named_recording(tmp_path, [(1, names)], comm='[/]')}"
    for keys in ([], ["f"], ["f3"], ["f5", "down"], ["T", "down", "enter"]):
        text = "\n".join(after_keys(command, *keys, size=TALL))
        assert "[bold red]x[/]" in text
        assert "\x1b" not in text


def test_every_view_keeps_the_selected_function():
    async def scenario(pilot):
        await press(pilot, "slash", *"marble", "enter", "escape")
        seen = []
        for key in ("f3", "f4", "f5", "r", "f6", "f2"):
            await press(pilot, key)
            seen.append(pilot.app.screen.pane.subject.name)
        return seen

    assert drive(app_for(REPORT), scenario) == ["marble"] * 6


def test_following_callers_and_going_back():
    start = ["slash", *"marble", "enter", "escape"]
    assert any(
        re.search("Callers of marble.*Callees of marble", line)
        for line in after_keys(REPORT, *start, size=TALL)
    )
    followed = "\n".join(after_keys(REPORT, *start, "w", "enter", size=TALL))
    assert re.search(r"Callers of shade.*\n *71.40% trace_ray +37.76% reflection", followed)
    assert "Callers of marble" in "".join(after_keys(REPORT, *start, "w", "enter", "backspace", size=TALL))
    assert "Callers" not in "".join(after_keys(REPORT))


def test_the_flame_graph_moves_zooms_and_searches():
    assert status(after_keys(REPORT, "f5", "down", "down", "right")).startswith("13.16% encode")
    zoomed = after_keys(REPORT, "f5", "down", "down", "right", "enter")
    assert "render" not in "".join(zoomed)
    assert "render" in "".join(after_keys(REPORT, "f5", "down", "down", "right", "enter", "escape"))
    assert "18.31% matches" in "".join(after_keys(REPORT, "f5", "slash", *"marb", "enter"))


def test_a_time_range_or_a_thread_filters_the_view():
    whole = after_keys(REPORT)[0]
    ranged = after_keys(REPORT, "T", "space", "full_stop", "enter")
    assert "Zoom: time 0.000s to " in "".join(ranged)
    assert ranged[0] != whole
    threads = "\n".join(after_keys(REPORT, "T", "down", "down", "enter"))
    assert re.search(r"Zoom: thread \d+:encoder", threads)
    assert "find_hit" not in threads


def test_dragging_on_the_timeline_picks_a_range():
    async def scenario(pilot):
        await pilot.mouse_down(offset=(40, 1))
        await pilot.hover(offset=(60, 1))
        await pilot.mouse_up(offset=(60, 1))
        await settle(pilot)
        return screen_lines(pilot.app)

    assert drive(app_for(REPORT), scenario)[2].startswith("Zoom: time ")


def test_copying_a_name_and_a_stack():
    async def scenario(pilot):
        await press(pilot, "enter", "down", "down", "down", "y")
        name = pilot.app.clipboard
        await press(pilot, "Y")
        return name, pilot.app.clipboard

    assert drive(app_for(REPORT), scenario) == ("render", "_start;main;render")


def test_the_palette_lists_and_runs_actions():
    async def scenario(pilot):
        app = pilot.app
        commands = {command.title: command for command in app.get_system_commands(app.screen)}
        await commands["Views: flame graph"].callback()
        await settle(pilot)
        return commands, screen_lines(app)

    commands, lines = drive(app_for(REPORT), scenario)
    assert {"Annotate the function", "Open every tree", "Collapse recursion", "Quit"} <= set(commands)
    assert lines[0].endswith("flame graph")


def test_pages():
    assert "os release" in "".join(after_keys(REPORT, "i"))
    assert "Shares are of 874 samples" in "".join(after_keys(REPORT, "exclamation_mark"))
    assert "DEBUGINFOD_URLS" in "".join(after_keys(REPORT, "D"))


def stalled_app(ended):
    def work(progress):
        try:
            while True:
                progress(Phase.PROCESSING, 150_000_000, 250_000_000)
                time.sleep(0.005)
        except Cancelled:
            ended.set()
            raise

    return PerftuiApp([("perf.data", Job(work))], lambda _: Screen())


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
def test_quitting_cancels_the_load(key):
    ended = threading.Event()

    async def keys(pilot):
        await pilot.press(key)

    stalled_app(ended).run(headless=True, auto_pilot=keys)
    assert ended.wait(10)


def test_loading_picture(snap_compare):
    async def until_shown(pilot):
        while "150 of 250 MB" not in "".join(screen_lines(pilot.app)):
            await pilot.pause(0.02)
        await pilot.pause(0.1)

    assert snap_compare(stalled_app(threading.Event()), run_before=until_shown)


VIEWS = {
    "table": [],
    "tree": ["enter", "end", "home", "down", "down", "down", "down", "down", "down", "enter"],
    "top_down": ["f3", "asterisk"],
    "bottom_up": ["f4", "home", "enter"],
    "hierarchy": ["f6"],
    "flame": ["f5", "slash", *"marble", "enter"],
    "timeline": ["T", "full_stop", "space", "full_stop", "enter"],
    "callers": ["o", "home"],
    "help": ["question_mark"],
}


@pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=["80x24", "160x50"])
@pytest.mark.parametrize("view", VIEWS)
def test_picture(snap_compare, view, size):
    opens_callers = ["b"] if view == "callers" and size[1] < 40 else []
    assert picture(snap_compare, REPORT, *VIEWS[view], *opens_callers, size=size)


def test_tiny_picture(snap_compare):
    assert picture(snap_compare, REPORT, size=(40, 10))


def test_light_picture(snap_compare):
    assert picture(snap_compare, REPORT, "ctrl+t", "enter")


def test_no_color_uses_no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    async def scenario(pilot):
        styles = []
        for key in ("enter", "f5"):
            await press(pilot, key)
            styles += [
                segment.style for strip in pilot.app.screen._compositor.render_strips() for segment in strip
            ]
        return [style for style in styles if style]

    styles = drive(app_for(REPORT), scenario)
    assert any(style.reverse for style in styles)
    assert all(
        colour is None or colour.is_default for style in styles for colour in (style.color, style.bgcolor)
    )


def test_a_time_range_is_compared_with_the_rest():
    keys = ["T", "space", "full_stop", "enter", "equals_sign"]
    assert "the rest, at equal length → 0.000s to" in after_keys(REPORT, *keys, size=TALL)[0]
    assert after_keys(REPORT, *keys, "escape") == after_keys(REPORT, *keys[:-1])
    assert (
        "the rest, at equal length → 0.000s to"
        in after_keys(REPORT, "T", "space", "full_stop", "equals_sign", size=TALL)[0]
    )


def test_a_transform_that_takes_the_function_away_leaves_the_cursor_on_its_caller():
    assert status(after_keys(REPORT, "f3", "asterisk", "m")).startswith("trace_ray")


def test_an_empty_view_says_so():
    assert status(after_keys(REPORT, "k")).startswith("Nothing to show")


def test_the_flame_graph_marks_roots_that_are_too_narrow_to_draw(tmp_path):
    flags = named_recording(tmp_path, [(200, ["main", "work"]), *((1, [f"f{n}"]) for n in range(200))])
    assert re.search("▏main +░+ each under a column wide ░+$", after_keys(f"report {flags}", "f5")[4])


def test_a_flame_graph_of_a_group_names_its_event_and_tab_changes_it(tmp_path):
    recording = named_recording(tmp_path, [(1, ["main", "a"]), (1, ["main", "b"], 1)], events=("x", "y"))
    command = f"report {recording} --group --flame"
    assert [after_keys(command, *keys)[0].split()[1] for keys in ([], ["tab"])] == ["x", "y"]


def test_the_pane_of_an_outermost_function_opens_on_its_callees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert status(after_keys(REPORT, "w", size=TALL)).startswith("main")
    after_keys(REPORT, "w", "P", size=TALL)
    assert re.fullmatch(
        r"# Callers\n# Callees\n.* main\b.*\n", (tmp_path / "perf.hist.0").read_text(), re.DOTALL
    )


def test_basic_blocks_keep_their_function_on_a_small_screen():
    command = f"report {demo('simulated-branches')} --total-cycles"
    assert re.search(r"\[raytrace.c:112→\d+\] +find_hit", after_keys(command, size=(80, 24))[3])


def test_a_hangup_ends_the_program_even_if_the_screen_cannot_stop(monkeypatch):
    alarms = []
    monkeypatch.setattr(signal, "alarm", alarms.append)
    app = app_for(REPORT)

    async def scenario(pilot):
        app._end(asyncio.get_running_loop(), signal.SIGHUP, None)
        await asyncio.sleep(0)

    drive(app, scenario)
    assert (app.return_code, alarms) == (129, [10])
