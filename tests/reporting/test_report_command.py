import json
import os
import re
import shlex
import subprocess
import sys
from argparse import ArgumentTypeError
from unittest import mock

import pytest

from perftui.app import flag_values
from perftui.core.analysis.query import Figure, FrameKey, Order, TreeStyle
from tests.driving import DEMO, demo, output, run
from tests.reporting.recordings import named_recording

SAMPLES = [(60, ["main", "parse", "copy"]), (30, ["main", "render", "copy"]), (10, ["main"])]
COMMAND = [sys.executable, "-c", "from perftui.app.cli import main; main()"]


@pytest.fixture
def shop(tmp_path):
    return named_recording(tmp_path, SAMPLES)


def rows(command):
    return [line.split() for line in output(f"{command} -q").splitlines() if line]


def test_the_layout_is_perfs(shop):
    assert output(f"report {shop} -g none").splitlines() == [
        "# To display the perf.data header info, please use --header/--header-only options.",
        "#",
        "#",
        "# Total Lost Samples: 0",
        "#",
        "# Samples: 3  of event 'cycles'",
        "# Event count (approx.): 100",
        "# Health: no sample is unresolved, lost or cut short",
        "#",
        "# Children      Self  Command  Shared Object  Symbol",
        "# ........  ........  .......  .............  ..........",
        "#",
        "   100.00%    10.00%  shop     [JIT] tid 7    [.] main",
        "    90.00%    90.00%  shop     [JIT] tid 7    [.] copy",
        "    60.00%     0.00%  shop     [JIT] tid 7    [.] parse",
        "    30.00%     0.00%  shop     [JIT] tid 7    [.] render",
        "",
        "",
    ]


@pytest.mark.parametrize(
    ("flags", "first"),
    [
        ("--no-children -s sym", ["90.00%", "[.]", "copy"]),
        ("--no-children -s sym -n --show-total-period", ["90.00%", "2", "90", "[.]", "copy"]),
        ("-F period,sym,overhead --no-children", ["90", "[.]", "copy", "90.00%"]),
        ("-F sample,overhead,sym", ["2", "90.00%", "[.]", "copy"]),
        ("-F overhead,overhead_children,sym", ["90.00%", "90.00%", "[.]", "copy"]),
        ("-F +period -s sym", ["100.00%", "10.00%", "10", "[.]", "main"]),
        ("--no-children -s +cpu -w 0,2,1,6", ["90.00%", "sh", "[", "[.]", "co", "000"]),
        ("-s sym,comm -S parse", ["60.00%", "0.00%", "shop"]),
        ("-s sym -S parse --percentage relative", ["100.00%", "0.00%", "[.]", "parse"]),
        ("-s sym render", ["30.00%", "0.00%", "[.]", "render"]),
        ("-s sym --max-stack 1", ["90.00%", "90.00%", "[.]", "copy"]),
        ("--no-children -s sym --time 10%/10", ["100.00%", "[.]", "main"]),
        ("--no-children -s sym --merge copy", ["60.00%", "[.]", "parse"]),
        ("--no-children -s sym --ignore-callees ^p", ["60.00%", "[.]", "parse"]),
        ("--no-children -s sym --hide parse --focus render", ["30.00%", "[.]", "copy"]),
        ("--no-children -s parent -p parse", ["60.00%", "parse"]),
        ("--no-children -s sym -p render -x", ["30.00%", "[.]", "copy", "render"]),
        ("--hierarchy", ["100.00%", "shop"]),
        ("--bottom-up", ["90.00%", "90.00%", "[JIT]", "tid", "7", "copy"]),
        ("--top-down --no-inline --no-branch-stack -f", ["100.00%", "10.00%", "[JIT]", "tid", "7", "main"]),
    ],
)
def test_flags(shop, flags, first):
    assert rows(f"report {shop} -g none {flags}")[0] == first


def test_no_children_turns_trees_to_callee_order_unless_told_otherwise(shop):
    assert rows(f"report {shop} --no-children -g folded")[1] == ["60.00%", "copy;parse;main"]
    assert rows(f"report {shop} --no-children -g folded,caller,count")[1] == ["1", "main;parse;copy"]


def test_rows_can_be_ordered_by_their_sample_counts(tmp_path):
    flags = named_recording(tmp_path, [(100, ["rare"]), (1, ["often"]), (1, ["often"])])
    assert [row[-1] for row in rows(f"report {flags} -g none -F sample,sym")] == ["often", "rare"]
    assert [row[-1] for row in rows(f"report {flags} -g none -F period,sym")] == ["rare", "often"]


def test_a_filter_with_one_value_becomes_a_comment(shop):
    text = output(f"report {shop} -c shop -g none")
    assert "# comm: shop\n" in text
    assert "Command" not in text


def test_each_event_has_a_table(tmp_path):
    flags = named_recording(tmp_path, [(1, ["f"], 0), (2, ["g"], 1)], events=("cycles", "misses"))
    assert re.findall(r"of events? '(.*)'", output(f"report {flags}")) == ["cycles", "misses"]
    assert re.findall(r"of events? '(.*)'", output(f"report {flags} --group")) == ["cycles, misses"]
    assert output_of_export(f"{flags} --event misses", tmp_path) == "g 1\n"


def test_the_header_and_the_statistics(shop):
    assert "# hostname : testhost\n" in output(f"report {shop} --header-only")
    assert "Samples" not in output(f"report {shop} --header-only")
    assert re.search(r"hostname : testhost.*\[\.\] main", output(f"report {shop} --header"), re.DOTALL)
    assert output(f"report {shop} --stats").endswith(
        "cycles stats:\n              SAMPLE events:          3\n"
    )


def test_json(shop):
    (table,) = json.loads(output(f"report {shop} --json -s sym -S parse -g fractal"))["tables"]
    assert table == {
        "event": "cycles",
        "samples": 3,
        "period": 100,
        "sort": ["symbol"],
        "rows": [
            {
                "symbol": "parse",
                "symbol_mode": "user",
                "samples": 0,
                "self_period": 0,
                "self_percent": 0,
                "children_period": 60,
                "children_percent": 60,
                "calls": [
                    {"depth": 0, "name": "parse", "samples": 1, "period": 60, "percent": 100},
                    {"depth": 1, "name": "copy", "samples": 1, "period": 60, "percent": 100},
                ],
            }
        ],
    }


def output_of_export(flags, folder):
    output(f"export {flags} -o {folder / 'out'}")
    return (folder / "out").read_text()


def test_exports_follow_the_filters(shop, tmp_path):
    assert output_of_export(shop, tmp_path) == "main 1\nmain;parse;copy 1\nmain;render;copy 1\n"
    assert output_of_export(f"{shop} -S render -s comm", tmp_path) == "shop;main;render;copy 1\n"


def test_an_export_never_replaces_the_recording_or_a_file_that_was_not_named(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = (tmp_path / "perf.data").read_bytes()
    (tmp_path / "link").symlink_to("perf.data")
    assert run(f"export {shop} -o link") == (2, "", "perftui: link is the recording; give another name\n")
    assert (tmp_path / "perf.data").read_bytes() == before
    assert run(f"export {shop} --format pprof") == (0, "", "perftui: wrote profile.pb.gz\n")
    assert run(f"export {shop} --format pprof")[0] == 2


def test_a_full_disk_leaves_the_old_export_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    limited = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)); "
    command = [*COMMAND[:2], limited + COMMAND[2], "export", "-i", DEMO / "before.data", "-o", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, "perftui: cannot write out: File too large\n")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


@pytest.mark.parametrize("command", ["report", "annotate", "export"])
@pytest.mark.parametrize("content", [None, b"", b"not a recording, only some text"])
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, command, content):
    path = tmp_path / "bad.data"
    if content is not None:
        path.write_bytes(content)
    status, out, err = run(f"{command} -i {path}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert str(path) in err


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("-s nonsense", "nonsense"),
        ("-g sideways", "sideways"),
        ("--time 5,4", "5,4"),
        ("-C 3-1", "3-1"),
        ("--percent-limit nan", "nan"),
        ("--mem-mode", "--mem-mode is not supported"),
        ("--itrace=i100us", "--itrace is not supported"),
        ("--no-such-flag", "--no-such-flag"),
        ("--vmlinux /no/such/file", "/no/such/file"),
        ("-S file:///no/such/list", "/no/such/list"),
        ("-b", "perf record -b"),
        ("--debuginfod", "DEBUGINFOD_URLS"),
    ],
)
def test_a_bad_flag_gets_one_line_that_names_it(shop, flags, named):
    status, out, err = run(f"report {shop} {flags}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert named in err


def test_names_never_reach_the_terminal_as_escapes(tmp_path):
    flags = named_recording(tmp_path, [(1, ["\x1b[2J", "caf\udce9 {0}"])], comm="\x1b]0;x\x07")
    text = output(f"report {flags}")
    assert all(line.isprintable() for line in text.splitlines())
    assert r"\x1b]0;x\x07  [JIT] tid 7    [.] caf\xe9 {0}" in text


def test_a_closed_pipe_is_silent():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, "report", "-i", DEMO / "before.data"], stdout=writing, stderr=subprocess.PIPE, check=False
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_text_output_imports_no_user_interface():
    script = "import sys; from perftui.app.cli import run; run(sys.argv[1:]); print('textual' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, "report", "-i", DEMO / "before.data"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.endswith("\nFalse\n")


def test_perfconfig_sets_defaults_that_flags_override(shop, own_home):
    text = "\ufeff# mine\r\n[report]\r\n\tchildren = false\r\n\tsort_order = sym ; why\r\n[call-graph]\r\n\tprint-type = folded\r\n\torder = caller\r\n\tprint-limit = 1\r\n[ui]\r\n\tshow-headers\r\n"
    (own_home / ".perfconfig").write_text(text)
    assert rows(f"report {shop}")[:3] == [
        ["90.00%", "[.]", "copy"],
        ["60.00%", "main;parse;copy"],
        ["10.00%", "[.]", "main"],
    ]
    assert rows(f"report {shop} --children -g none")[0] == ["100.00%", "10.00%", "[.]", "main"]


def test_a_bad_setting_is_named(shop, own_home):
    (own_home / ".perfconfig").write_text("[report]\npercent-limit = lots\n")
    status, _, err = run(f"report {shop}")
    assert status == 2
    assert ".perfconfig: report.percent-limit" in err


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_knows_every_command(shell):
    script = output(f"--completion {shell}")
    assert all(flag in script for flag in ("--percent-limit", "--stdio2", "--fail-above", "--format"))


def test_the_demo_opens():
    assert rows(f"report {demo()} --no-children -s sym -g none")[0] == ["58.81%", "[.]", "find_hit"]


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("1.5,2.25", ((1_500_000_000, 2_250_000_000),)),
        (",0.000000001 3,", ((0, 1), (3_000_000_000, 2**63 - 1))),
        ("1, 3,4", ((1_000_000_000, 2**63 - 1), (3_000_000_000, 4_000_000_000))),
        ("10%/2", ((1100, 1199),)),
        ("0%-10%,90%-100%", ((1000, 1099), (1900, 2000))),
    ],
)
def test_time_ranges(text, ranges):
    assert flag_values.time_ranges(text)(1000, 2000) == ranges


def test_slices_past_the_end_are_refused():
    with pytest.raises(ArgumentTypeError):
        flag_values.time_ranges("10%/11")


def test_call_graph_words_come_in_any_order_and_may_be_cut_short():
    assert flag_values.tree_changes("addr,0.1,5,callee,fr,count") == {
        "key": FrameKey.ADDRESS,
        "threshold": 0.1,
        "limit": 5,
        "order": Order.CALLEE,
        "style": TreeStyle.FRACTAL,
        "figure": Figure.COUNT,
    }


def test_lists_of_names_keep_the_commas_of_templates(tmp_path):
    (tmp_path / "list").write_text("from a file\r\n\r\n")
    text = f"map<a, b>::at,operator<,f,file://{tmp_path}/list"
    assert flag_values.names(text) == {"map<a, b>::at", "operator<", "f", "from a file"}


@pytest.mark.parametrize("failure", [MemoryError(), RuntimeError("can't start new thread")])
def test_a_cap_on_memory_gives_one_line(failure, monkeypatch):
    monkeypatch.setattr("threading.Thread.start", mock.Mock(side_effect=failure))
    assert run(f"report -i '{DEMO}/before.data'") == (
        2,
        "",
        "perftui: out of memory, or over the limit on threads\n",
    )


def test_a_tree_in_text_tells_a_chain_from_siblings(tmp_path):
    samples = [(6, ["main", "a", "b"]), (4, ["main", "c"])]
    lines = output(f"report {named_recording(tmp_path, samples)} --top-down -q").splitlines()
    start = lines[0].index("main")
    assert [line[start:] for line in lines if line] == ["main", "|- a", "|  b", "`- c"]


def test_a_tree_in_text_is_printed_for_each_event_of_a_group(tmp_path):
    recording = named_recording(tmp_path, [(1, ["main", "a"]), (1, ["main", "b"], 1)], events=("x", "y"))
    assert re.findall(r"of event '(\w)'", output(f"report {recording} --group --top-down")) == ["x", "y"]


def test_a_transform_takes_a_name_that_is_not_utf8(tmp_path):
    recording = named_recording(tmp_path, [(1, ["main", "bad\udcff"]), (1, ["main"])])
    assert output(f"report {recording} --focus 'bad\udcff' -q -g none").split()[-1] == "bad\\xff"


def test_an_export_can_go_to_a_pipe_by_its_path(shop):
    done = subprocess.run(
        [*COMMAND, "export", *shop.split(), "-o", "/dev/stdout"], capture_output=True, check=True
    )
    assert b"main;parse;copy 1" in done.stdout


@pytest.mark.parametrize(("tail", "status"), [(">&-", 0), ("-i - <&-", 2), ("'[[:alpha:]]'", 0)])
def test_closed_streams_and_odd_patterns_show_no_internals(shop, tail, status):
    script = f"{shlex.join(COMMAND)} report {shop} {tail}"
    done = subprocess.run(script, shell=True, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (status, status // 2)
