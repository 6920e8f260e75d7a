"""One round of loops.c takes 58 branches, which the tests count by hand."""

import shutil
import subprocess

import pytest

from tests.branching.reports import cells, command, table
from tests.branching.simulate import FOLDER, PID, loops_run
from tests.driving import run as perftui
from tests.writer import Branch

CALL_F1, AFTER_SPIN = 0x4010E1, 0x401091


@pytest.fixture
def one_round(tmp_path):
    run = loops_run()
    return run.recording(run.moments_at(CALL_F1)[1:2], depth=58).write(tmp_path / "perf.data")


def end_of_spin(folder, depth):
    run = loops_run()
    return run.recording(run.moments_at(AFTER_SPIN)[:1], depth=depth).write(folder / "perf.data")


def counts(path, keys, *flags):
    return {tuple(row[2:]): int(row[1]) for row in table(path, "-n", "-s", keys, *flags)}


def test_each_entry_counts_once_between_its_two_ends(one_round):
    assert counts(one_round, "symbol_from,symbol_to") == {
        (f"[.] {source}", f"[.] {target}"): count
        for source, target, count in [
            *[("_start", callee, 1) for callee in ("f1", "spin", "nest", "_start")],
            *[(callee, "_start", 1) for callee in ("f1", "spin", "nest")],
            *[("f1", "f1", 9), ("f1", "f2", 8), ("f2", "f1", 8)],
            *[("f2", "f2", 6), ("f2", "f3", 2), ("f3", "f2", 2)],
            *[("spin", "spin", 5), ("nest", "nest", 11)],
        ]
    }


def test_source_lines_of_both_ends(one_round):
    lines = counts(one_round, "srcline_from,srcline_to")
    assert (lines["loops.c:32", "loops.c:31"], lines["loops.c:33", "loops.c:29"]) == (9, 2)


def test_default_keys_split_by_cycles(tmp_path):
    assert table(end_of_spin(tmp_path, 5)) == [
        ["80.00%", "loops", "loops", "[.] spin", "[.] spin", "4"],
        ["20.00%", "loops", "loops", "[.] spin", "[.] spin", "17"],
    ]


def test_flags_and_empty_entries(tmp_path):
    back = Branch(0x40108F, 0x401076)
    branches = [back] * 4 + [back._replace(mispredicted=True, abort=True)] * 2
    data = loops_run().program.empty_recording()
    data.sample(AFTER_SPIN, pid=PID, branches=[*branches, back._replace(mispredicted=None), Branch(0, 0)])
    assert counts(data.write(tmp_path / "perf.data"), "mispredict,abort,in_tx,cycles") == {
        ("N", ".", ".", "-"): 4,
        ("Y", "A", ".", "-"): 2,
        ("N/A", ".", ".", "-"): 1,
    }


def test_no_branch_stack_counts_samples(one_round):
    assert counts(one_round, "sym", "--no-branch-stack") == {("[.] _start",): 1}


@pytest.mark.parametrize(
    ("depth", "figures"),
    [
        (3, "1.75  [ 50.0%]"),  # the loop alone: 7 of spin's 14 instructions, in 4 cycles
        (6, "0.59  [ 71.4%]"),  # from the function's start: 10 instructions in 17 cycles
    ],
)
def test_sorting_by_symbol_adds_ipc_and_coverage(tmp_path, depth, figures):
    path = end_of_spin(tmp_path, depth)
    assert table(path, "-s", "symbol") == [["100.00%", "[.] spin", figures]]
    assert table(path, "-s", "sym") == [["100.00%", "[.] spin"]]


def test_total_cycles_ranks_blocks(tmp_path):
    assert table(end_of_spin(tmp_path, 6), "--total-cycles") == [
        ["97.06%", "33", "85.71%", "6", "[loops.c:19 -> loops.c:23]", "loops", "spin"],
        ["2.94%", "1", "14.29%", "1", "[? -> loops.c:39]", "loops", "_start"],
    ]


@pytest.mark.parametrize(
    ("flags", "shares"),
    [
        (["-S", "spin"], ["97.06%"]),
        (["-S", "spin", "--percentage", "relative"], ["100.00%"]),
        (["--percent-limit", "3"], ["97.06%"]),
        (["-c", "nothing"], []),
    ],
)
def test_total_cycles_follows_filters(tmp_path, flags, shares):
    assert [row[0] for row in table(end_of_spin(tmp_path, 6), "--total-cycles", *flags)] == shares


def test_total_cycles_abbreviates_and_needs_cycles(tmp_path):
    def recording(cycles, entries):
        data = loops_run().program.empty_recording()
        data.sample(AFTER_SPIN, pid=PID, branches=[Branch(0x40108F, 0x401076, cycles)] * entries)
        return data.write(tmp_path / "perf.data")

    assert table(recording(50_000, 30), "--total-cycles")[0][1:4:2] == ["1.5M", "50.0K"]
    status, _, error = perftui(command(recording(0, 2), "--stdio", "--total-cycles"))
    assert status == 2
    assert "has no cycle counts" in error


def test_perf_counts_the_simulated_branches_alike(tmp_path):
    if (
        not shutil.which("perf")
        or subprocess.run(["perf", "version"], capture_output=True, check=False).returncode
    ):
        pytest.skip("needs perf")
    run = loops_run()
    path = run.recording(range(200, len(run), 7)).write(tmp_path / "perf.data")
    (tmp_path / "srv").mkdir()
    shutil.copy(FOLDER / "loops", tmp_path / "srv")
    words = ["perf", "report", "-i", path, "--symfs", tmp_path, "--stdio", "-q", "-t", ",", "-n"]
    perf = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=True)
    assert sorted(table(path, "-n")) == sorted(cells(perf.stdout))
