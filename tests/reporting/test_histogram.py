from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perftui.core.analysis.events import event_tables
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Order, Query, Transform, TransformKind, TreeOptions, Weight
from perftui.core.analysis.sort_keys import parse_sort_key
from perftui.core.errors import PerftuiError
from tests.profiles import make_profile
from tests.reporting import stacks

PROFILE = make_profile("""
    100 main;work+4;libc.so.6!memcpy
    10  main;work+8
    1   io/2: main;wait;[kernel.kallsyms]!schedule
""")


def rows(profile=PROFILE, **fields):
    """(labels, Children, Self) in order."""
    histogram = Histogram(profile, Query(**{"sort": ("symbol",), "children": True} | fields))
    labels = [histogram.texts(key) for key in histogram.query.sort]
    return [
        (
            " ".join(texts[e].strip() for texts in labels),
            histogram.children_period[0, e],
            histogram.period[0, e],
        )
        for e in histogram.order
    ]


def total(**fields):
    return Histogram(PROFILE, Query(**fields)).totals[0].period


@given(stacks.samples, stacks.transforms)
def test_self_and_children_match_a_plain_count(samples, transforms):
    chains = stacks.chains_of(samples, transforms)
    found = rows(stacks.profile_of(samples), transforms=transforms)
    assert {name[4:]: children for name, children, _ in found} == stacks.inclusive(chains)
    assert Counter({name[4:]: own for name, _, own in found}) == stacks.exclusive(chains)


@given(stacks.samples, st.sampled_from(Order))
def test_each_rows_tree_matches_a_plain_count(samples, order):
    query = Query(sort=("tid", "symbol"), children=True, tree=TreeOptions(order=order))
    histogram = Histogram(stacks.profile_of(samples), query)
    for entry in histogram.order:
        tid = int(histogram.texts("tid")[entry].split(":")[0])
        chains = [chain for chain in stacks.chains_of(samples) if chain[1] == tid]
        expected = stacks.expected_tree(chains, histogram.texts("symbol")[entry][4:], order)
        assert stacks.actual_tree(histogram.tree(entry)) == expected


@given(stacks.samples, st.sampled_from(Order))
def test_whole_chains_add_up_to_the_samples(samples, order):
    histogram = Histogram(stacks.profile_of(samples), Query(sort=(), tree=TreeOptions(order=order)))
    expected = Counter()
    for period, _, chain in stacks.chains_of(samples):
        expected[tuple(chain if order is Order.CALLER else chain[::-1])] += period
    names = histogram.labels.names
    found = [(tuple(names[f] for f in chain.frames), chain.period) for chain in histogram.tree(0).chains()]
    assert sorted(found) == sorted(expected.items())


def test_a_tree_over_more_paths_than_one_cursor_holds():
    profile = make_profile("\n".join(f"1 main;serve;f{n}" for n in range(66_000)))
    histogram = Histogram(profile, Query(sort=()))
    (main,) = histogram.tree(0).children()
    (serve,) = main.children()
    assert (serve.period, len(serve.children())) == (66_000, 66_000)


def test_callers_come_before_callees_of_equal_weight():
    assert [name for name, *_ in rows()][-2:] == ["[.] wait", "[k] schedule"]


def test_ties_go_by_name_with_bare_addresses_last():
    profile = make_profile("1 0x0000000000000010\n1 b\n1 A\n1 a")
    assert [name[4:] for name, *_ in rows(profile)] == ["A", "a", "b", "0x0000000000000010"]


def test_ordering_by_self():
    assert rows(order_by=Weight.SELF)[:3] == [
        ("[.] memcpy", 100, 100),
        ("[.] work", 110, 10),
        ("[k] schedule", 1, 1),
    ]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("comm", {"app": 110, "io": 1}),
        ("pid", {"1:app": 110, "2:io": 1}),
        ("cpu", {"000": 110, "001": 1}),
        ("dso", {"libc.so.6": 100, "app": 10, "[kernel.kallsyms]": 1}),
        ("symoff", {"[.] memcpy+0x0": 100, "[.] work+0x8": 10, "[k] schedule+0x0": 1}),
        ("srcline", {"memcpy+0": 100, "app.c:8": 10, "schedule+0": 1}),
        ("srcfile", {"": 101, "app.c": 10}),
    ],
)
def test_sort_keys(key, expected):
    assert {name: own for name, _, own in rows(sort=(key,), children=False)} == expected


def test_parent_is_the_innermost_matching_caller():
    assert rows(sort=("parent",), parent="^(main|work)$") == [("work", 110, 110), ("main", 1, 1)]
    assert rows(sort=("parent",), parent="^wait") == [("[other]", 110, 110), ("wait", 1, 1)]
    assert rows(sort=("comm",), parent="^wait", needs_parent=True) == [("io", 1, 1)]


@pytest.mark.parametrize(("word", "key"), [("sym", "symbol"), ("c", "comm"), ("P", "pid"), ("dso", "dso")])
def test_short_sort_keys(word, key):
    assert parse_sort_key(word) == key


def test_a_branch_key_needs_branch_mode():
    with pytest.raises(PerftuiError, match="symbol_from needs branch mode"):
        rows(sort=("symbol_from",))


def test_a_symbol_filter_keeps_a_callers_children_and_hides_other_rows():
    assert rows(symbols=frozenset({"work"})) == [("[.] work", 110, 10)]
    assert total(symbols=frozenset({"work"}), children=True) == 111
    assert total(symbols=frozenset({"work"}), children=True, relative=True) == 110
    assert total(symbols=frozenset({"work"}), relative=True) == 10


def test_thread_filters_keep_the_total_but_time_and_cpu_do_not():
    assert total(comms=frozenset({"io"})) == total(tids=frozenset({2})) == 111
    assert total(pids=frozenset({2}), relative=True) == total(cpus=frozenset({1})) == 1
    assert total(times=((2_000_000, 3_000_000),)) == 11


@pytest.mark.parametrize(
    ("pattern", "names"), [("^w", ["work", "wait"]), ("(", []), ("mem|sch", ["memcpy", "schedule"])]
)
def test_patterns(pattern, names):
    assert [name[4:] for name, *_ in rows(pattern=pattern)] == names


def test_an_invalid_pattern_is_plain_text():
    assert rows(make_profile("1 operator[]\n2 other"), pattern="operator[") == [("[.] operator[]", 1, 1)]


def test_the_percent_limit_hides_rows():
    assert [name for name, *_ in rows(percent_limit=5)] == ["[.] main", "[.] work", "[.] memcpy"]


def test_periods_past_the_precision_of_floats_stay_exact():
    assert rows(make_profile(f"{2**60} f\n1 f")) == [("[.] f", 2**60 + 1, 2**60 + 1)]


def test_events_get_a_table_each_unless_they_are_grouped():
    text, events = "1 @0 f\n10 @2 f", ("cycles", "dummy", "misses")
    assert event_tables(make_profile(text, events)) == [(0,), (2,)]
    assert event_tables(make_profile(text, events), group=True) == [(0, 2)]
    assert event_tables(make_profile(text, events, grouped=True)) == [(0, 1, 2)]
    assert event_tables(make_profile(text, events, grouped=True), group=False) == [(0,), (2,)]


@pytest.mark.parametrize(
    ("changes", "is_shared"),
    [
        ({"children": False}, True),
        ({"dsos": frozenset({"z.so"})}, True),
        ({"pattern": "g"}, True),
        ({"comms": frozenset({"b"})}, False),
        ({"sort": ("symbol",)}, False),
        ({"transforms": (Transform(TransformKind.HIDE, "g"),)}, False),
    ],
)
def test_paths_are_shared_only_where_they_give_the_same_table(changes, is_shared):
    profile, first = make_profile("1 a/1: f;z.so!g\n10 b/2: f;z.so!g\n100 b/2: f"), Query(children=True)
    known, query = Histogram(profile, first), replace(first, **changes)
    fresh, reusing = Histogram(profile, query), Histogram(profile, query, known=[known])
    assert (reusing.paths is known.paths) == is_shared
    assert reusing.texts("symbol") == fresh.texts("symbol")
    assert reusing.children_period.tolist() == fresh.children_period.tolist()
