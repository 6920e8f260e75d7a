"""The whole command, on the demo recording and on simulated branches of a program of ours."""

import re
import shutil
from pathlib import Path

import pytest

from perftui.app.cli import run
from tests.branching.simulate import FOLDER, loops_run

ROOT = Path(__file__).parents[2]
DEMO = ["-i", str(ROOT / "demo/after.data"), "--binary-dir", str(ROOT / "demo")]


@pytest.fixture
def annotate(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)  # the demo names its source by a relative path

    def call(*flags, status=0):
        assert run(["annotate", *map(str, flags)]) == status
        return capsys.readouterr()

    return call


def percents(text):
    return [float(figure) for figure in re.findall(r"^ +(\d+\.\d\d) ", text, re.MULTILINE) if float(figure)]


def test_both_layouts_show_the_same_figures(annotate):
    classic, modern = annotate(*DEMO, "hit_sphere").out, annotate(*DEMO, "--stdio2", "-s", "hit_sphere").out
    assert "Source code & Disassembly of raytrace for cpu-clock:u (725 samples" in classic
    assert percents(classic) == percents(modern)
    assert sum(percents(modern)) == pytest.approx(100, abs=0.2)


def test_every_function_above_the_limit_costliest_first(annotate):
    text = annotate(*DEMO, "--stdio2", "--percent-limit", "10").out
    assert re.findall(r"^(\w+)\(\) ", text, re.MULTILINE)[:2] == ["hit_sphere", "find_hit"]
    assert len(text) < len(annotate(*DEMO, "--stdio2").out)


def test_the_heading_says_when_callees_count(annotate):
    assert "local period, with callees]" in annotate(*DEMO, "--stdio2", "--source-only", "find_hit").out
    assert "local period]" in annotate(*DEMO, "--stdio2", "find_hit").out


def test_intel_syntax(annotate):
    text = annotate(*DEMO, "-M", "intel", "--no-source", "hit_sphere").out
    assert "xmm0" in text and "%" not in text


def test_source_is_found_elsewhere_and_checked_by_its_checksum(annotate, tmp_path, monkeypatch):
    flags = *DEMO, "--stdio2", "--source-only", "hit_sphere"
    in_place = annotate(*flags)
    assert "hit_sphere(" in in_place.out.partition("Percent")[2] and not in_place.err
    monkeypatch.chdir(tmp_path)
    assert "raytrace.c was not found" in annotate(*flags).err
    (tmp_path / "moved").mkdir()
    copy = Path(shutil.copy(ROOT / "demo/raytrace.c", "moved"))
    assert annotate(*flags, "--source-dir", "moved").out.splitlines()[4:] == in_place.out.splitlines()[4:]
    copy.write_text("\n" + copy.read_text())
    changed = annotate(*flags, "--prefix", "moved", "--prefix-strip", "2")
    assert "has changed since the build" in changed.err
    assert "hit_sphere(" not in changed.out.partition("Percent")[2]
    assert percents(changed.out) == percents(in_place.out)


def test_ipc_of_a_function_that_can_be_counted_by_hand(annotate, tmp_path):
    trace = loops_run()
    path = trace.recording(range(100, len(trace), 37)).write(tmp_path / "perf.data")
    lines = annotate("-i", path, "--binary-dir", FOLDER, "--stdio2", "--no-source", "f3").out.splitlines()
    # Eight instructions in a row, and the simulation takes a cycle for every two.
    assert lines[2] == "Percent   IPC Cycle (Average IPC: 2.00, IPC Coverage: 100.0%)"
    assert lines[5].split() == ["2.00", "movl", "0x1ff6(%rip),", "%eax", "#", "total"]
    assert lines[-1].split() == ["50.00", "2.00", "4", "←", "retq"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            [*DEMO, "hit_spere"],
            "no samples in a function named hit_spere .*callees.*; did you mean hit_sphere",
        ),
        (DEMO[:2], "has no function to annotate; raytrace has no symbols .*--binary-dir"),
        ([*DEMO, "--source-dir", "nowhere"], "--source-dir nowhere: no such folder"),
        ([*DEMO, "--prefix-strip", "1"], "--prefix-strip needs --prefix"),
        ([*DEMO, "--objdump", "x"], "--objdump is not supported"),
        ([*DEMO, "--itrace=i1us"], "--itrace is not supported"),
        ([*DEMO, "--percent-limit", "99"], "no function to annotate at 99% or more"),
        ([*DEMO, "-v"], "-v is not supported"),
        ([*DEMO[:2], "read"], "named read.* raytrace has no symbols .*--binary-dir"),
    ],
)
def test_one_line_names_the_cause(annotate, flags, message):
    out, err = annotate(*flags, status=2)
    assert not out and len(err.splitlines()) == 1
    assert re.search(message, err)
