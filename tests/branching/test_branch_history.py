"""Addresses and cycles are worked out from `objdump -dl loops` and the model in simulate.py."""

import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Basis, Query, TreeOptions, TreeStyle
from perftui.core.load import load
from tests.branching.reports import command, report, table, tree_rows
from tests.branching.simulate import PID, loops_run
from tests.driving import after_keys
from tests.writer import Branch

IN_F3, AFTER_F2, F1_CONDITION, AFTER_SPIN, AFTER_NEST = 0x401004, 0x40105D, 0x401061, 0x401091, 0x4010CC
CALLEE = ("--branch-history", "--no-children")
FRACTAL = (*CALLEE, "-g", "fractal,0.5,callee,address")
FIVE_FIGURES = ["68.42%", "87.65%", "67.41%", "32.59%", "12.35%"]


def nodes(data, folder, *flags):
    return [text for _, text in tree_rows(report(data.write(folder / "perf.data"), *flags or CALLEE))]


def first_visit(address, **how):
    return loops_run().recording(loops_run().moments_at(address)[:1], **how)


def with_branches(*stacks):
    data = loops_run().program.empty_recording()
    for branches in stacks:
        data.sample(AFTER_SPIN, pid=PID, branches=branches)
    return data


def uneven_splits(path):
    """Line 15 has 13/19 of the weight. 71/81 of that comes from f2, and 91/135 of that had skipped f3."""
    run = loops_run()
    through_f3, past_f3 = run.moments_at(AFTER_F2)[:2]
    periods = {
        past_f3: 13 * 71 * 91,
        through_f3: 13 * 71 * 44,
        run.moments_at(F1_CONDITION)[0]: 13 * 10 * 135,
        run.moments_at(IN_F3)[0]: 6 * 81 * 135,
    }
    data = run.program.empty_recording()
    for moment, period in periods.items():
        data.sample(run.addresses[moment], pid=PID, period=period, branches=run.branch_stack(moment, 2))
    return data.write(path)


def test_every_level_of_the_tree_has_its_share(tmp_path):
    text = report(uneven_splits(tmp_path / "perf.data"), *FRACTAL).split("\n\n")[0]
    assert text.splitlines()[0].split() == ["68.42%", "loops.c:15", "[.]", "f1", "loops"]
    assert [(figure, name.partition(" (")[0]) for figure, name in tree_rows(text)] == [
        ("87.65%", "f1 loops.c:15"),
        ("100.00%", "f2 loops.c:12"),
        ("100.00%", "f2 loops.c:11"),
        ("67.41%", "f2 loops.c:9"),
        ("32.59%", "f3 loops.c:6"),
        ("12.35%", "f1 loops.c:15"),
        ("100.00%", "f1 loops.c:15"),
        ("100.00%", "f1 loops.c:14"),
        ("100.00%", "_start loops.c:38"),
    ]


def test_the_screen_and_the_dump_show_the_same_shares(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = uneven_splits(tmp_path / "perf.data")
    screen = "\n".join(after_keys(command(path, *FRACTAL), "E", "P", size=(120, 30)))
    for text in (screen, (tmp_path / "perf.hist.0").read_text(), report(path, *FRACTAL)):
        assert [share for share in re.findall(r"[\d.]+%", text) if share in FIVE_FIGURES] == FIVE_FIGURES


def test_five_passes_are_one_copy_with_the_true_count(tmp_path):
    # The first pass takes 5 cycles and is mispredicted for 12 more. The other four take 4.
    assert nodes(first_visit(AFTER_SPIN, depth=6), tmp_path) == [
        "spin loops.c:22 (COND_BWD predicted:80.0%)",
        "spin loops.c:23 (cycles:6 iter:5 avg_cycles:6)",
        "spin loops.c:19 (CALL)",
        "_start loops.c:39 (cycles:1)",
    ]


def test_an_inner_loop_counts_the_passes_of_one_run(tmp_path):
    # Three runs of 3 inner jumps, with 2 outer jumps between them. The oldest run is the way into the loop.
    assert nodes(first_visit(AFTER_NEST, depth=12), tmp_path) == [
        "nest loops.c:31 (COND_BWD predicted:66.7%)",
        "nest loops.c:32 (cycles:8 iter:3 avg_cycles:8)",
        "nest loops.c:29 (COND_BWD predicted:50.0%)",
        "nest loops.c:33 (cycles:11 iter:2 avg_cycles:35)",
        "nest loops.c:31 (COND_BWD predicted:66.7%)",
        "nest loops.c:32 (cycles:8 iter:3 avg_cycles:8)",
        "nest loops.c:26 (CALL)",
        "_start loops.c:40 (cycles:1)",
    ]


def test_the_count_goes_to_the_jump_back_and_a_cut_iteration_is_dropped(tmp_path):
    # Three iterations of return, skip, call and jump back, then the last two branches of a fourth.
    body = loops_run().branch_stack(loops_run().moments_at(AFTER_F2)[3], 12)
    rows = nodes(with_branches(body), tmp_path)
    assert len(rows) == 8
    assert [row for row in rows if "iter" in row] == ["f1 loops.c:15 (cycles:2 iter:3 avg_cycles:15)"]
    assert nodes(with_branches(body + body[:2]), tmp_path) == rows


def test_notes_average_over_samples_and_say_only_what_was_recorded(tmp_path):
    back = Branch(0x40108F, 0x401076, mispredicted=None)
    assert nodes(with_branches([back] * 2, [back] * 6), tmp_path) == [
        "spin loops.c:22",
        "spin loops.c:23 (iter:4)",
    ]
    stacks = (
        [back._replace(cycles=10, mispredicted=True, abort=True)],
        [back._replace(cycles=20)],
        [back],
        [back],
    )
    assert nodes(with_branches(*stacks), tmp_path) == [
        "spin loops.c:22 (predicted:0.0% abort:25.0%)",
        "spin loops.c:23 (cycles:15)",
    ]


def test_caller_order_reads_in_time_order_and_keeps_the_whole_call_stack(tmp_path):
    data = first_visit(IN_F3, depth=2, chains=True)
    assert nodes(data, tmp_path, *CALLEE, "-g", "caller") == [
        "_start loops.c:38 (calltrace)",
        "f1 loops.c:16 (calltrace)",
        "f2 loops.c:10 (calltrace)",
        "f3 loops.c:5 (calltrace)",
        "f1 loops.c:16 (cycles:2)",
        "f2 loops.c:8 (CALL)",
        "f2 loops.c:10 (cycles:5)",
        "f3 loops.c:4 (CALL)",
    ]


def test_a_sample_without_branches_keeps_its_own_frame(tmp_path):
    assert nodes(with_branches([], [Branch(0, 0)]), tmp_path) == ["spin loops.c:24 (calltrace)"]


def test_children_count_a_sample_once(tmp_path):
    run = loops_run()
    path = run.recording(run.moments_at(AFTER_F2)).write(tmp_path / "perf.data")
    rows = table(path, "--branch-history", "--children")
    assert ["100.00%", "100.00%", "loops.c:15"] in [row[:3] for row in rows]
    assert max(float(row[0].rstrip("%")) for row in rows) == 100


def test_filters_apply_to_histories(tmp_path):
    path = uneven_splits(tmp_path / "perf.data")
    assert table(path, *CALLEE, "-S", "f3") == [["31.58%", "loops.c:5", "loops"]]
    assert table(path, *CALLEE, "-c", "nothing") == []


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("histories") / "perf.data"


@settings(max_examples=25)
@given(stacks=st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=40), min_size=1, max_size=20))
def test_a_folded_history_is_a_way_that_the_code_went_with_no_repeat_left(scratch, stacks):
    data = loops_run().program.empty_recording()
    for number, stack in enumerate(stacks):
        data.sample(AFTER_SPIN, pid=PID, cpu=number, branches=[(0x1000 + n, 0x2000 + n) for n in stack])
    profile = load(str(data.write(scratch)))
    query = Query(basis=Basis.HISTORY, tree=TreeOptions(style=TreeStyle.NONE))
    paths = Histogram(profile, query).paths
    assert len(paths) == len(stacks)
    for trace, (start, end) in zip(paths.trace, pairwise(paths.starts), strict=True):
        stack = stacks[profile.traces.cpu[trace]]
        folded = (profile.frames.address[paths.frames[start:end:2]] - 0x2000).tolist()
        assert folded[0] == stack[0]
        assert set(folded) == set(stack)
        assert set(pairwise(folded)) <= set(pairwise(stack))
        for length in range(1, len(folded)):
            runs = [folded[at : at + length] for at in range(len(folded))]
            assert all(run != following for run, following in zip(runs, runs[length:], strict=False))
