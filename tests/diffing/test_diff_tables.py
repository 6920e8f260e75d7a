import csv
import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perftui.core.view.diff.amounts import amount
from tests.annotating.programs import with_branches
from tests.diffing.comparing import cells, diff, lines, order, periods, rows, text
from tests.driving import DEMO, output, run
from tests.profiles import make_profile

DEMO_FILES = shlex.join([str(DEMO / "before.data"), str(DEMO / "after.data"), "--binary-dir", str(DEMO)])
MOVES = ["6322 gone\n3000 down\n578 up\n100 same", "6113 new\n2000 down\n1687 up\n100 same\n100 tiny"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "gone new up down tiny same"),
        ("-c delta", "new up tiny same down gone"),
        ("-o 0", "gone down up same new tiny"),
        ("-c ratio", "up same down new tiny gone"),
        ("-c wdiff:1,2", "up down same new tiny gone"),
        ("-b", "up down same"),
    ],
)
def test_order(flags, expected):
    assert order(MOVES, flags) == expected.split()


def test_new_vanished_and_unchanged_rows():
    by_name = {row[3][4:]: row[:2] for row in cells(MOVES)}
    assert [by_name[name] for name in ("gone", "new", "same")] == [
        ["63.22", "-63.22%"],
        ["", "+61.13%"],
        ["1.00", "+0.00%"],
    ]
    assert [row[1] for row in cells(MOVES, "-c ratio")][-3:] == ["N/A", "N/A", ""]
    assert cells(MOVES, "-b")[0][:2] == ["5.78", "+11.09%"]


def test_absolute_orders_by_change_and_the_header_has_the_totals():
    profiles = ["1000000 x900 serve\n1000000 x100 lookup", "1000000 x900 serve\n1000000 x1100 lookup"]
    assert lines(profiles, "-c absolute") == [
        "10.00% +45.00% +1.00s app [.] lookup",
        "90.00% -45.00% +0s ~ app [.] serve",
    ]
    assert "# Total of a: 1.00s\n# Total of b: 2.00s (+1.00s, +100.00%)" in text(profiles)


@pytest.mark.parametrize(
    ("period", "is_time", "expected"),
    [
        (999_600_000, True, "1.00s"),
        (-72_340_000, True, "-72.3ms"),
        (17, False, "17"),
        (2.5e9, False, "2.50G"),
    ],
)
def test_amounts(period, is_time, expected):
    assert amount(period, is_time) == expected


def test_separated_columns_are_perfs_and_then_ours():
    out = text(["50 f\n50 g", "100 f"], "-t , -p -F -c wdiff:2,3").splitlines()
    titles, first = ([cell.strip() for cell in line.split(",")] for line in out[-3:-1])
    assert titles[:5] == ["# Baseline", "Base period", "Weighted diff", "Formula", "Period"]
    assert titles[5:] == ["Shared Object", "Symbol", "Change", "Noise"]
    assert first == ["50.00", "50", "200", "(100 * 3) - (50 * 2)", "100", "app", "[.] f", "+50ns", "~"]


def test_six_files():
    profiles = [f"{10 * n} f\n{100 - 10 * n} g" for n in range(1, 6)] + ["30 g\n70 h"]
    out = text(profiles, "-c delta")
    assert "# Data files:\n#  [0] a (Baseline)\n#  [1] b \n" in out
    titles = next(line for line in out.splitlines() if "Baseline/0" in line).split()
    assert [title for title in titles if title.startswith("Delta")] == [f"Delta/{n}" for n in range(1, 6)]
    assert [row[:6] for row in cells(profiles, "-c delta -o 5")] == [
        ["", "", "", "", "", "+70.00%"],
        ["10.00", "+10.00%", "+20.00%", "+30.00%", "+40.00%", "-10.00%"],
        ["90.00", "-10.00%", "-20.00%", "-30.00%", "-40.00%", "-60.00%"],
    ]


@pytest.mark.parametrize(
    ("name", "compute"), [("delta", "delta"), ("ratio", "ratio"), ("wdiff", "wdiff:2,3")]
)
def test_figures_are_perfs(name, compute):
    def table(source):
        found = ([cell.strip() for cell in row] for row in csv.reader(source) if row and row[0][0] != "#")
        return {row[5]: row[:5] for row in found}

    perfs = table((Path(__file__).parent / "perf_figures" / f"{name}.csv").read_text().splitlines())
    ours = table(output(f"diff -t , -p -c {compute} {DEMO_FILES}").splitlines())
    lasting = {symbol: row for symbol, row in perfs.items() if row[3]}
    assert len(lasting) >= 10
    assert {symbol: ours[symbol] for symbol in lasting} == lasting


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--tid 2", [("g", 10, 1000)]),
        ("--pid 1", [("f", 1, 100)]),
        ("--cpu 1", [("g", 10, 1000)]),
        ("--time 0.0015,", [("g", 10, 1000)]),
        ("--time 0.0015,:,0.0015", [("f", 0, 100), ("g", 10, 0)]),
    ],
)
def test_filters(flags, expected):
    assert periods(["1 a/1: f\n10 b/2: g", "100 a/1: f\n1000 b/2: g"], f"-s symbol {flags}") == expected


def test_relative_percentages_are_of_what_is_left():
    profiles = ["10 f\n10 g\n80 h", "30 f\n10 g\n60 h"]
    assert cells(profiles, "-S f,g")[0][:2] == ["10.00", "+20.00%"]
    assert cells(profiles, "-S f,g --percentage relative")[0][:2] == ["50.00", "+25.00%"]
    assert lines(profiles, "-S nothing -s comm") == []


def test_trees_lead_with_the_call_that_changed():
    before = "60 main;old;f\n20 main;same;f\n10 main;hot;f\n10 g"
    after = "20 main;same;f.cold\n75 main;hot;f\n5 g"
    assert lines([before, after], "-g -S f") == [
        "90.00% +5.00% +5ns ~ app",
        "`---90.00% 95.00% +5.00% +5ns--f ~",
        "|---10.00% 75.00% +65.00% +65ns--hot ~",
        "| --10.00% 75.00% +65.00% +65ns--main ~",
        "|---20.00% 20.00% +0.00% +0s--same ~",
        "| --20.00% 20.00% +0.00% +0s--main ~",
        "`---60.00% 0.00% -60.00% -60ns--old ~",
        "--60.00% 0.00% -60.00% -60ns--main ~",
    ]
    assert [line.rpartition("--")[2] for line in lines([before, after], "-S f -g caller,50")[1:]] == [
        f"{name} ~" for name in ("main", "hot", "f", "old", "f")
    ]


def test_cycles_pair_blocks_by_offset_across_builds():
    def traced(profile_text, start, short, long):
        stack = [(0x1000, start, 1), (start + 4, start + 8, short), (start + 12, start, long)]
        return with_branches(make_profile(profile_text), [stack, []])

    profiles = [traced("1 f\n1 g", 0x1000, 3, 20), traced("1 g\n1 f", 0x2000, 5, 9)]
    assert [row[1] for row in cells(profiles, "-c cycles")] == [
        "[app.c:8 -> app.c:12]  -11",
        "[f+0 -> app.c:4]    2",
    ]


_PROFILES = st.lists(
    st.tuples(
        st.integers(1, 1000), st.lists(st.sampled_from(["f", "g", "z.so!f", "0x1"]), min_size=1, max_size=4)
    ),
    min_size=1,
    max_size=8,
).map(lambda samples: "\n".join(f"{period} {';'.join(stack)}" for period, stack in samples))


@given(_PROFILES)
def test_a_diff_with_itself_is_all_zeros(profile):
    for row in rows([profile, profile]):
        assert [(side["delta"], side["change"], side["noise"]) for side in row["compared"]] == [(0, 0, True)]


@given(_PROFILES, _PROFILES)
def test_deltas_sum_to_zero_and_changes_to_that_of_the_total(before, after):
    (event,) = json.loads(text([before, after], "--json"))["events"]
    compared = [row["compared"][0] for row in event["rows"]]
    assert sum(side["delta"] for side in compared) == pytest.approx(0, abs=1e-9)
    assert sum(side["change"] for side in compared) == event["sides"][1]["change"]


def test_fail_above_names_what_grew():
    profiles = ["1 x1000 f\n1 x1000 g", "1 x1400 f\n1 x1050 g"]
    status, _, err = diff(profiles, "--fail-above 2")
    assert (status, err) == (
        1,
        "perftui: app [.] f grew by 400ns of cpu-clock in b, 20.00% of the baseline's total\n",
    )
    assert diff(profiles, "--fail-above 20")[0] == 0
    assert diff(profiles, "--fail-above 0", files="b a")[0] == 0


def test_several_runs_a_side_are_averaged():
    (row,) = rows(["10 f", "20 f", "40 f", "60 f"], files="a b --vs c d")
    assert (row["baseline"]["period"], row["compared"][0]["period"]) == (15, 50)


def test_default_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "perf.data.old" in run("diff")[2]
    (tmp_path / "perf.data.old").write_bytes((DEMO / "before.data").read_bytes())
    (tmp_path / "new").write_bytes((DEMO / "after.data").read_bytes())
    assert "# Total of perf.data.old: 583ms\n# Total of new: 1.15s" in output("diff new")


def test_settings_are_honoured(own_home):
    (own_home / ".perfconfig").write_text("[diff]\n\tcompute = ratio\n\torder = 0\n")
    assert cells(MOVES)[1][:2] == ["30.00", "0.666667"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o 2", "numbered 0 to 1"),
        ("-c wdiff", "wdiff:W1,W2"),
        ("-c cycles", "a has no branch stacks; record with perf record -b"),
        ("-g", "a has none; record with -g"),
        ("-g folded", "not supported in diff"),
        ("-s mispredict", "cannot sort by mispredict"),
        ("--time 1,2:3,4:5,6", "3 values"),
        ("--stream -q", "--stream is not supported"),
    ],
)
def test_errors_are_one_line(flags, message):
    status, out, err = diff(["1 f", "1 f"], flags)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_cycles_list_a_block_once_though_some_passes_show_no_start():
    stack = [(0x1004, 0x1008, 3), (0x100C, 0x1000, 9)]
    profile = with_branches(make_profile("1 f\n1 f"), [stack[1:] + stack, stack])
    assert [row[1].split("]")[0] for row in cells([profile, profile], "-c cycles")] == [
        "[f+0 -> app.c:4",
        "[app.c:8 -> app.c:12",
    ]
