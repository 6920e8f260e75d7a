from dataclasses import replace

import numpy as np
import pytest

from perftui.core.analysis.annotation import Annotator, NoCode, routine_of
from perftui.core.analysis.annotation_source import map_source
from perftui.core.analysis.query import Basis, Figure, Query, Transform, TransformKind
from perftui.core.binary import BinaryKind, BinaryRef, SourceStamp
from perftui.core.source import SourceFinder, SourceOptions
from perftui.core.view.listing import Listing
from perftui.core.view.listing_style import Labels, ListingStyle, Mode
from perftui.core.view.listing_text import dump_lines, stdio_lines, summary_lines
from tests.annotating.programs import total_profile, with_branches, with_code


def listing_of(profile, query=None, folders=(), **style):
    annotation = Annotator(profile, query or Query()).annotate(routine_of(profile, 0))
    source = map_source(annotation, SourceFinder(SourceOptions(folders)))
    return Listing(annotation, source, ListingStyle(**style))


def rows(listing):
    """With runs of spaces made one."""
    return [" ".join(listing.row(row).text.split()) for row in range(len(listing))]


def test_stdio2_has_labels_arrows_and_names():
    assert list(stdio_lines(listing_of(total_profile()))) == [
        "Samples: 8  of event 'cpu-clock', Event count (approx.): 100, [percent: local period]",
        "total() /usr/bin/app",
        "Percent",
        "                 xorl    %eax, %eax",
        "  60.00     2:   addq    (%rdi), %rax",
        "               → callq   report",
        "  30.00          decq    %rsi",
        "  10.00        ↑ jne     2",
        "                 movl    0x1ff3(%rip), %eax  # table+0x8",
        "               ← retq",
    ]


def test_stdio_has_addresses_and_zeros():
    title, rule, *lines = stdio_lines(listing_of(total_profile(), classic=True))
    assert (
        title
        == "Percent |\tSource code & Disassembly of app for cpu-clock (8 samples, percent: local period)"
    )
    assert set(rule) == {"-"}
    assert lines[:6] == [
        "        : 0000000000001000 <total>:",
        "   0.00 :  1000:   xorl    %eax, %eax",
        "  60.00 :  1002:   addq    (%rdi), %rax",
        "   0.00 :  1005:   callq   2000 <report>",
        "  30.00 :  100a:   decq    %rsi",
        "  10.00 :  100d:   jne     1002 <total+0x2>",
    ]


def test_the_dump_has_the_rows_of_stdio2(tmp_path):
    listing = listing_of(total_profile(tmp_path))
    dumped = list(dump_lines(listing))
    assert dumped[:3] == ["total() /usr/bin/app", "Event: cpu-clock", ""]
    assert dumped[3:] == list(stdio_lines(listing))[2:]


@pytest.mark.parametrize(
    ("style", "row", "expected"),
    [
        ({"hits": True}, 1, "75.00 2: addq (%rdi), %rax"),
        ({"global_base": True}, 1, "30.00 2: addq (%rdi), %rax"),
        ({"global_base": True, "hits": True}, 1, "66.67 2: addq (%rdi), %rax"),
        ({"figure": Figure.PERIOD}, 1, "60 2: addq (%rdi), %rax"),
        ({"figure": Figure.COUNT}, 1, "6 2: addq (%rdi), %rax"),
        ({"jump_counts": True}, 1, "60.00 1 2: addq (%rdi), %rax"),
        ({"encodings": True}, 1, "60.00 2: 48 03 07 addq (%rdi), %rax"),
        ({"locations": True}, 1, "60.00 2: addq (%rdi), %rax // add.h:1"),
        ({"callees": True}, 2, "50.00 50.00 → callq report"),
        ({"labels": Labels.CALLS}, 2, "5: → callq report"),
        ({"labels": Labels.ALL}, 3, "30.00 a: decq %rsi"),
        ({"full_addresses": True}, 4, "10.00 ↑ jne 1002"),
        ({"raw": True}, 4, "10.00 100d: ↑ jne 1002 <total+0x2>"),
    ],
)
def test_styles(tmp_path, style, row, expected):
    assert rows(listing_of(total_profile(tmp_path), mode=Mode.ASSEMBLY, **style))[row] == expected


def test_the_jump_under_the_cursor_is_drawn():
    listing = listing_of(total_profile())
    drawn = [listing.row(row, cursor=4).margin[-1].text for row in range(len(listing))]
    assert drawn == ["  ", "┌▶", "│ ", "│ ", "└─", "  ", "  "]
    assert listing.row(1, cursor=3).margin[-1].text == "  "


def test_grouped_events_get_a_percent_each():
    profile = total_profile(samples="1 total+2\n3 total+10\n5 @1 total+10", events=("a", "b"), grouped=True)
    listing = listing_of(profile, Query(events=(0, 1)))
    assert listing.titles == "Percent Percent"
    assert rows(listing)[3] == "75.00 100.00 decq %rsi"
    assert listing.figures.hot_rows() == [3, 1]


def test_a_zoom_leaves_out_other_threads():
    profile = total_profile(samples="1 a/1: total+2\n3 b/2: total+10")
    assert rows(listing_of(profile, Query(comms=frozenset("a"))))[1] == "100.00 2: addq (%rdi), %rax"


@pytest.mark.parametrize(("kind", "hottest"), [(TransformKind.FOCUS, 1), (TransformKind.HIDE, 3)])
def test_focus_and_hide_choose_the_samples(kind, hottest):
    profile = total_profile(samples="1 total+10\n3 report;total+2")
    assert listing_of(profile, Query(transforms=(Transform(kind, "report"),))).figures.hot_rows() == [hottest]


def test_assembly_with_source(tmp_path):
    assert rows(listing_of(total_profile(tmp_path)))[:7] == [
        "6 long sum = 0;",
        "xorl %eax, %eax",
        "8 sum = add(sum, *items);",
        "add.h:1 static inline long add(long a, long b) { return a + b; }",
        "60.00 2: addq (%rdi), %rax",
        "9 report();",
        "→ callq report",
    ]


def test_source_has_inlined_code_and_callees_on_the_calling_line(tmp_path):
    listing = listing_of(total_profile(tmp_path), mode=Mode.SOURCE)
    assert listing.titles == "Percent Callees"
    assert rows(listing)[0] == str(tmp_path / "total.c")
    assert [rows(listing)[row] for row in listing.figures.hot_rows()] == [
        "50.00 50.00 9 report();",
        "30.00 8 sum = add(sum, *items);",
        "20.00 10 } while (--count);",
    ]


def test_a_recursive_sample_counts_once_at_its_innermost_call():
    profile = total_profile(samples="1 total+13;total+5;report\n3 total+13;total+2")
    listing = listing_of(profile, callees=True)
    assert [rows(listing)[row] for row in listing.figures.hot_rows()] == [
        "75.00 2: addq (%rdi), %rax",
        "25.00 25.00 → callq report",
    ]


def test_a_return_address_counts_for_the_call_before_it():
    profile = total_profile(samples="1 total+10;report")
    profile = replace(profile, frames=replace(profile.frames, is_return=np.array([True, False])))
    assert rows(listing_of(profile))[2] == "100.00 100.00 → callq report"


def test_instructions_without_a_line_keep_their_cost(tmp_path):
    profile = total_profile(tmp_path)
    del profile.binaries[0].lines[0x100A]
    assert rows(listing_of(profile, mode=Mode.SOURCE))[-1] == "15.00 (instructions with no source line)"


def test_long_runs_of_source_without_code_are_left_out(tmp_path):
    profile = total_profile(tmp_path)
    (tmp_path / "total.c").write_text("x\n" * 500)
    profile.binaries[0].lines[0x1015] = [(str(tmp_path / "total.c"), 400)]
    assert rows(listing_of(profile, mode=Mode.SOURCE))[-7:-3] == ["13 x", "⋮", "398 x", "399 x"]


@pytest.mark.parametrize(
    ("stamp", "notice"),
    [
        (SourceStamp(b"0" * 16, 0), "has changed since the build"),
        (SourceStamp(b"", 1), "is newer than the binary"),
    ],
)
def test_stale_source_is_not_shown(tmp_path, stamp, notice):
    profile = total_profile(tmp_path)
    profile.binaries[0].stamp = stamp
    assert rows(listing_of(profile)) == rows(listing_of(profile, mode=Mode.ASSEMBLY))
    listing = listing_of(profile, mode=Mode.SOURCE)
    assert rows(listing)[1:4] == ["6 total.c:6", "30.00 8 total.c:8", "50.00 50.00 9 total.c:9"]
    assert notice in " ".join(listing.notices.values())


def test_unchecked_source_is_marked_on_every_line(tmp_path):
    profile = total_profile(tmp_path)
    profile.binaries[0].stamp = SourceStamp(b"", 1)
    listing = listing_of(profile, folders=(str(tmp_path),))
    assert rows(listing)[0] == "6 ? long sum = 0;"
    assert "may not match" in " ".join(listing.notices.values())


def test_without_line_tables_every_mode_is_assembly():
    listing = listing_of(total_profile(), mode=Mode.SOURCE)
    assert listing.outline.mode is Mode.ASSEMBLY
    assert "build with -g" in " ".join(listing.notices.values())


def test_source_cannot_act_on_the_terminal(tmp_path):
    profile = total_profile(tmp_path)
    (tmp_path / "total.c").write_bytes(b"\n" * 5 + b"\x1b[2J\xff\n")
    assert rows(listing_of(profile))[0] == "6 \\x1b[2J\ufffd"


def test_summary_by_line(tmp_path):
    assert list(summary_lines(listing_of(total_profile(tmp_path))))[3:] == [
        "   60.00 add.h:1",
        "   40.00 total.c:10",
    ]


def test_search_wraps_in_both_directions(tmp_path):
    listing = listing_of(total_profile(tmp_path))
    assert list(listing.matches("REPORT", 5, 1)) == [6, 5]
    assert list(listing.matches("addq (%rdi),%rax", 0, -1)) == [4]


def test_branch_entries_count_at_their_own_ends_with_ipc_and_cycles():
    loop, call = (0x100D, 0x1002, 2), (0x1005, 0x2000, 4)
    profile = total_profile(samples="1 total;report")
    profile = with_branches(profile, [[loop, call, (0x2001, 0x100A, 1), loop, (0x1005, 0x2000, 1)]])
    listing = listing_of(profile, Query(basis=Basis.BRANCHES))
    assert list(stdio_lines(listing))[2] == "Percent   IPC Cycle (Average IPC: 0.86, IPC Coverage: 57.1%)"
    assert rows(listing)[1:5] == [
        "28.57 0.80 2: addq (%rdi), %rax",
        "28.57 0.80 2 → callq report",
        "14.29 1.00 decq %rsi",
        "28.57 1.00 2 ↑ jne 2",
    ]
    assert rows(listing_of(profile, min_max=True))[2] == "0.80 2(1/4) → callq report"


def test_branches_without_cycles_have_no_ipc_columns():
    profile = with_branches(total_profile(samples="1 total"), [[(0x100D, 0x1002, 0)]])
    assert listing_of(profile).titles == "Percent"


def test_calls_that_a_module_leaves_to_the_kernel_are_not_named():
    profile = with_code("1 f", {"f": "e800000000 c3"})
    profile.binaries[0].ref = BinaryRef(BinaryKind.MODULE, "a.ko")
    assert listing_of(profile).annotation.instructions[0].target is None


@pytest.mark.parametrize(
    ("samples", "changes", "message"),
    [
        ("1 other", {}, "the code of app was not found; .* --binary-dir"),
        ("1 other", {"ref": BinaryRef(BinaryKind.KERNEL, "")}, "--vmlinux"),
        ("1 total", {"arch": "riscv64"}, "app is for riscv64, and perftui disassembles x86-64"),
        ("1 0x1234", {}, "no symbol of app holds it"),
    ],
)
def test_what_to_supply(samples, changes, message):
    profile = total_profile(samples=samples)
    vars(profile.binaries[0]).update(changes)
    with pytest.raises(NoCode, match=message):
        listing_of(profile)
