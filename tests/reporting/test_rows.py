"""The row model, and the three ways of rendering it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Figure, FrameKey, Order, Query, TreeOptions, TreeStyle
from perftui.core.view.fitting import shorten
from perftui.core.view.outline import Outline, Row, descend
from perftui.core.view.report_columns import Layout
from perftui.core.view.report_table import ReportTable
from perftui.core.view.screen_lines import ScreenLines
from perftui.core.view.text import dump_lines, stdio_lines, title_lines
from tests.profiles import make_profile
from tests.reporting import stacks

FORKED = make_profile("""
    60 main;rec+3;leaf
    30 main;mid;leaf
    10 main
""")
trees = st.builds(
    TreeOptions,
    style=st.sampled_from(TreeStyle),
    threshold=st.sampled_from([0, 0.5, 20]),
    order=st.sampled_from(Order),
    key=st.sampled_from(FrameKey),
    figure=st.sampled_from(Figure),
)


def table_of(profile=FORKED, layout=None, *, children=False, sort=("symbol",), **tree):
    return ReportTable(
        Histogram(profile, Query(sort=sort, children=children, tree=TreeOptions(**tree))), layout
    )


def on_screen(outline, width=200):
    lines = ScreenLines(outline.table, width)
    return ["".join(cell.text for cell in lines.row(outline[line])).rstrip() for line in range(len(outline))]


def words(lines):
    return [found for line in lines if (found := re.findall(r"[\w.%]+", line))]


@given(stacks.samples, trees, st.booleans())
def test_the_screen_stdio_and_the_dump_show_the_same_rows(samples, tree, children):
    table = ReportTable(Histogram(stacks.profile_of(samples), Query(children=children, tree=tree)))
    outline = Outline(table).with_trees_open(None)
    printed = words(stdio_lines(table))
    assert words(on_screen(outline)) == words(dump_lines(table, outline)) == printed
    figure = r"\d+\.\d\d%" if tree.figure is Figure.PERCENT else r"[\d.%]+"
    assert all(re.fullmatch(figure, line[0]) for line in printed)


@given(
    stacks.samples,
    st.lists(st.tuples(st.sampled_from(["open", "close", "close_tree", "open_first_path"]), st.integers(0))),
)
def test_lines_always_match_what_is_open(samples, moves):
    outline = Outline(table_of(stacks.profile_of(samples), children=True))
    for move, line in moves:
        getattr(outline, move)(line % len(outline))
        tops = [outline[outline.line_of(top)] for top in range(len(outline.table))]
        expected = [*[top, *descend(top, lambda item: item.children if item.is_open else ())] for top in tops]
        assert [outline[line] for line in range(len(outline))] == list(outline) == expected
    for line, row in enumerate(outline):
        parent = outline[outline.parent_of(line)]
        assert row.item in parent.item.children if row.depth else parent == Row(row.item)


def test_graph_gives_shares_of_the_total_on_every_row():
    assert list(stdio_lines(table_of(order=Order.CALLEE))) == [
        "    90.00%  [.] leaf",
        "            `---90.00%--leaf",
        "                |---60.00%--rec",
        "                | --60.00%--main",
        "                `---30.00%--mid",
        "                  --30.00%--main",
        "",
        "    10.00%  [.] main",
        "            `---10.00%--main",
    ]


def test_fractal_gives_shares_of_the_parents_whole_weight():
    lines = stdio_lines(table_of(sort=("comm",), style=TreeStyle.FRACTAL))
    assert words(lines)[1:] == [
        ["100.00%", "main"],
        ["60.00%", "rec"],
        ["100.00%", "leaf"],
        ["30.00%", "mid"],
        ["100.00%", "leaf"],
    ]


@pytest.mark.parametrize(
    ("options", "separator", "expected"),
    [
        ({}, "", ["60.00% main;rec;leaf", "30.00% main;mid;leaf", "10.00% main"]),
        ({"figure": Figure.PERIOD, "threshold": 20}, ",", ["60 main,rec,leaf", "30 main,mid,leaf"]),
        (
            {"figure": Figure.COUNT, "limit": 1, "key": FrameKey.ADDRESS},
            "",
            ["1 main +0;rec app.c:3;leaf +0"],
        ),
    ],
)
def test_folded_chains(options, separator, expected):
    assert (
        list(stdio_lines(table_of(sort=("comm",), style=TreeStyle.FOLDED, **options), separator))[1:]
        == expected
    )


def test_a_separator_keeps_perfs_padding_and_never_appears_in_a_name():
    table = table_of(make_profile("7 map<a, b>::at"), Layout(shows_samples=True), sort=("comm", "symbol"))
    assert title_lines(table.columns, ",") == ["# Overhead,     Samples,Command,Symbol           "]
    assert list(stdio_lines(table, ",")) == [" 100.00%, 1          ,app    ,[.] map<a. b>::at"]


def test_grouped_events_stand_side_by_side():
    profile = make_profile("3 @0 f\n1 @0 g\n9 @1 g", ("cycles", "misses"), grouped=True)
    table = ReportTable(Histogram(profile, Query(events=(0, 1), sort=("symbol",), order_by_event=1)))
    assert table.heading == [
        "Samples: 3  of events 'anon group { cycles, misses }'",
        "Event count (approx.): 13",
    ]
    assert list(stdio_lines(table)) == ["    25.00% 100.00%  [.] g", "    75.00%   0.00%  [.] f"]


def test_the_dump_is_folded_as_the_screen_is():
    outline = Outline(table_of(order=Order.CALLEE))
    outline.open(0)
    assert list(dump_lines(outline.table, outline)) == [
        "-   90.00%  [.] leaf",
        "   - 90.00% leaf",
        "      + 60.00% rec",
        "      + 30.00% mid",
        "+   10.00%  [.] main",
    ]


def test_a_straight_chain_opens_at_once_and_takes_no_indentation():
    outline = Outline(table_of(make_profile("1 " + ";".join(f"f{n}" for n in range(3000)))))
    outline.open(0)
    assert on_screen(outline, 80)[-1] == "      100.00% f2999"


def test_a_stack_that_forks_at_every_level_stays_readable():
    profile = make_profile(
        "\n".join("1 " + ";".join(["recurse"] * depth + ["leaf"]) for depth in range(1, 300))
    )
    lines = on_screen(Outline(table_of(profile, sort=("comm",), threshold=0)).with_trees_open(None), 80)
    assert len(lines) == 599
    assert all(len(line) < 80 and line.endswith(("recurse", "leaf")) for line in lines[1:])


@given(st.integers(30, 200))
def test_the_symbol_has_first_claim_on_the_width(width):
    profile = make_profile(f"1 a-very-long-command/1: main;lib{'x' * 60}.so!the_symbol_漢字")
    table = table_of(
        profile, Layout(shows_samples=True, shows_period=True), children=True, sort=("comm", "dso", "symbol")
    )
    line = on_screen(Outline(table), width)[1]
    assert cell_len(line) <= width
    assert "100.00%" in line
    assert "the_symbol_" in line


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (99, "[.] std::map<int, std::pair<int, long> >::operator<<"),
        (48, "[.] std::map<int, pair<int, long> >::operator<<"),
        (40, "[.] std::map<int, pair<…> >::operator<<"),
        (30, "[.] std::map<…>::operator<<"),
        (24, "[.] …map<…>::operator<<"),
        (16, "[.] …operator<<"),
        (10, "[.] …oper…"),
    ],
)
def test_long_names_lose_what_says_least_first(width, expected):
    assert shorten("[.] std::map<int, std::pair<int, long> >::operator<<", width) == expected


@pytest.mark.parametrize(
    ("name", "width", "expected"),
    [
        (
            "<alloc::string::String as core::cmp::PartialEq>::eq (inlined)",
            45,
            "<String as PartialEq>::eq (inl)",
        ),
        ("<alloc::vec::Vec<T> as core::ops::Drop>::drop", 14, "Vec<…>::drop"),
        (
            "java.lang.Object java.util.HashMap.merge(java.lang.Object, int)",
            56,
            "java.lang.Object java.util.HashMap.merge(Object, int)",
        ),
        ("java.lang.Object java.util.HashMap.merge(java.lang.Object, int)", 18, "…HashMap.merge(…)"),
        ("py::parse:/usr/lib/python3/ast.py", 18, "py::parse:ast.py"),
        ("long W.fib(int)", 9, "W.fib(…)"),
        ("net/http.(*conn).serve", 16, "…(*conn).serve"),
        ("runtime.mapassign_faststr", 12, "…mapassign_…"),
        ("JS:*weigh /srv/app/churn.js:10:50", 26, "JS:*weigh churn.js:10:50"),
    ],
)
def test_other_languages_keep_their_function_names(name, width, expected):
    assert shorten(name, width) == expected
