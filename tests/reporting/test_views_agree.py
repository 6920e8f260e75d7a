"""Every view and export gives the same totals, under any stack of transforms."""

import gzip
from collections import Counter
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from perftui.core.analysis.call_graph import CallGraph
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Order, Query, TreeOptions
from perftui.core.analysis.timeline import Lanes, other_times, timeline
from perftui.core.export.folded import folded_lines
from perftui.core.export.pprof import pprof_bytes
from perftui.core.export.pprof_schema import empty_profile
from perftui.core.export.report_json import report_data
from perftui.core.progress import no_progress
from perftui.core.view.cells import percent_cell
from perftui.core.view.flame import FlameLayout
from perftui.core.view.outline import all_rows
from perftui.core.view.report_columns import Layout
from perftui.core.view.table import Shape, Subject
from perftui.core.view.views import View, show
from tests.profiles import make_profile
from tests.reporting import stacks

cases = given(stacks.samples, stacks.transforms)


def view_of(samples, transforms, view, **fields):
    query = Query(
        **{"sort": ("symbol",), "children": True} | fields,
        transforms=transforms,
        tree=TreeOptions(threshold=0),
    )
    return show(stacks.profile_of(samples), query, view, Layout(), no_progress)


def shares(periods, samples):
    total = sum(period for period, *_ in samples)
    return {key: percent_cell(period, total).text for key, period in periods.items()}


def prefixes(chains):
    nodes = Counter()
    for period, _, chain in chains:
        nodes.update({tuple(chain[: depth + 1]): period for depth in range(len(chain))})
    return nodes


def figures_by_path(table, column):
    path, found = [], {}
    for row in all_rows(table):
        if row.item.shape is Shape.COLUMNS:
            path[row.depth :] = [row.item.cells[-1].text]
            found[tuple(path)] = row.item.cells[column].text
    return found


@cases
def test_top_down(samples, transforms):
    chains = stacks.chains_of(samples, transforms)
    table = view_of(samples, transforms, View.TOP_DOWN).content
    own = Counter(dict.fromkeys(prefixes(chains), 0))
    for period, _, chain in chains:
        own[tuple(chain)] += period
    assert figures_by_path(table, 0) == shares(prefixes(chains), samples)
    assert figures_by_path(table, 1) == shares(own, samples)


@cases
def test_bottom_up(samples, transforms):
    table = view_of(samples, transforms, View.BOTTOM_UP).content
    totals, own = Counter(), Counter()
    for period, _, chain in stacks.chains_of(samples, transforms):
        for name in set(chain):
            upward = chain[::-1][chain[::-1].index(name) :]
            for path in prefixes([(period, 0, upward)]):
                totals[path] += period
                own[path] += period * (name == chain[-1])
    assert figures_by_path(table, 0) == shares(totals, samples)
    assert figures_by_path(table, 1) == shares(own, samples)


@cases
def test_hierarchy(samples, transforms):
    table = view_of(samples, transforms, View.HIERARCHY, sort=("comm", "symbol")).content
    chains = [
        (period, tid, [f"t{tid}", f"[.] {chain[-1]}"])
        for period, tid, chain in stacks.chains_of(samples, transforms)
    ]
    assert figures_by_path(table, 0) == shares(prefixes(chains), samples)


@given(stacks.samples, stacks.transforms, st.sampled_from([View.FLAME, View.INVERTED_FLAME]))
def test_flame_graph(samples, transforms, view):
    step = 1 if view is View.FLAME else -1
    chains = [(period, tid, chain[::step]) for period, tid, chain in stacks.chains_of(samples, transforms)]
    flame = view_of(samples, transforms, view, pattern="^[ad]").content
    layout = FlameLayout(flame.root, (), width=sum(period for period, *_ in chains))
    boxes = [*layout.level(depth) for depth in range(1, 9)]
    assert {tuple(b.node.name for b in box.lineage()[1:]): len(box.columns) for box in boxes} == prefixes(
        chains
    )
    matching = sum(period for period, _, chain in chains if {"a", "d"} & set(chain))
    assert flame.note == f"{shares({0: matching}, samples)[0]} matches"


@cases
def test_callers_and_callees_count_a_sample_once(samples, transforms):
    graph = CallGraph(view_of(samples, transforms, View.TABLE).histogram)
    calls = Counter()
    for period, _, chain in stacks.chains_of(samples, transforms):
        calls.update({call: period for call in pairwise(chain) if call[0] != call[1]})
    names = graph.trees.labels.names
    for side, step in ((Order.CALLER, 1), (Order.CALLEE, -1)):
        assert calls == {
            (names[neighbour.frame], name)[::step]: neighbour.period
            for function, name in enumerate(graph.profile.functions.name)
            for neighbour in graph.neighbours(function, side)
        }


@cases
def test_exports(samples, transforms):
    chains = stacks.chains_of(samples, transforms)
    histogram = view_of(samples, transforms, View.TABLE).histogram
    counts = Counter(";".join(chain) for *_, chain in chains)
    in_order = sorted(counts, key=lambda stack: stack.split(";"))
    assert list(folded_lines(histogram)) == [f"{stack} {counts[stack]}" for stack in in_order]

    message = empty_profile()
    message.ParseFromString(gzip.decompress(pprof_bytes(histogram)))
    functions = {function.id: message.string_table[function.name] for function in message.function}
    names = {location.id: functions[location.line[0].function_id] for location in message.location}
    written = [
        (sample.value[1], 0, [names[i] for i in sample.location_id[::-1]]) for sample in message.sample
    ]
    assert prefixes(written) == prefixes(chains)

    (table,) = report_data(histogram.profile, [histogram], with_calls=True)["tables"]
    assert {row["symbol"]: row["children_period"] for row in table["rows"]} == stacks.inclusive(chains)
    for row in table["rows"]:
        assert sum(call["period"] for call in row["calls"] if call["depth"] == 0) == row["children_period"]


@given(stacks.samples, st.integers(1, 9), st.data())
def test_a_timeline_range_selects_the_samples_that_it_shows(samples, slots, data):
    profile = stacks.profile_of(samples)
    line = timeline(profile, Query(), Lanes.THREADS, slots)
    first = data.draw(st.integers(0, slots - 1))
    picked = range(first, data.draw(st.integers(first + 1, slots)))
    for lane, tid in enumerate(line.ids):
        query = Query(times=(line.times(picked),), tids=frozenset({tid}))
        assert Histogram(profile, query).count.sum() == line.counts[lane, picked].sum()
    rest = Histogram(profile, Query(times=other_times([line.times(picked)])))
    assert rest.count.sum() + line.counts[:, picked].sum() == len(samples)


def test_folded_stacks_keep_semicolons_out_of_names_and_can_lead_with_the_thread():
    profile = make_profile("5 x2 web/3: main;run")
    profile.functions.name[1] = "Lcom/Foo;::run"
    assert list(folded_lines(Histogram(profile, Query(sort=("comm",))))) == ["web;main;Lcom/Foo:::run 2"]
    by_thread = Histogram(make_profile("1 b/2: f;g\n1 x2 a/3: f;g\n1 a/3: f"), Query(sort=("comm", "tid")))
    assert list(folded_lines(by_thread)) == ["a;3:a;f 1", "a;3:a;f;g 2", "b;2:b;f;g 1"]


def test_switching_to_a_tree_finds_the_functions_heaviest_node():
    profile = make_profile("4 main;a;x;copy\n4 main;a;y;copy\n6 main;b;copy")
    table = show(profile, Query(), View.TOP_DOWN, Layout(), no_progress).content
    copy = Subject(profile).at(profile.functions.name.index("copy"))
    assert (table.find(copy), table.trail(copy)) == (0, [1, 0])
