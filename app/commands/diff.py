"""`perftui diff`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from threading import Event

from perftui.app import diff_flags, flags
from perftui.app.annotate_flags import annotate_options
from perftui.app.console import print_lines, print_notices, progress_bars
from perftui.app.loader import load_profile
from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.pairing import Pairing
from perftui.core.analysis.diff.ranking import Compute, Ranking, ranked_rows, regressions
from perftui.core.analysis.query import TreeStyle
from perftui.core.errors import PerftuiError
from perftui.core.load.options import LoadOptions
from perftui.core.profile import Profile, StackSource
from perftui.core.progress import Cancelled, Phase, Progress, no_progress
from perftui.core.view.diff.table import DiffTable, RowsTable
from perftui.core.view.diff.text import diff_lines, regression_line
lazy from perftui.app.screens.diff import DiffScreen
lazy from perftui.app.terminal import browse
lazy from perftui.core.analysis.diff.trees import PairedTrees
lazy from perftui.core.export.diff_json import diff_json
lazy from perftui.core.view.diff.cycles_table import CyclesTable
lazy from perftui.core.view.diff.tree_items import tree_items
lazy from perftui.core.view.diff.views import Diff, show_diff

REGRESSED = 1


def add_arguments(parser: ArgumentParser) -> None:
    diff_flags.add_diff_flags(parser)


def run(args: Namespace) -> int:
    diff_flags.settle_files(args)
    ranking = diff_flags.diff_ranking(args)
    paths = [*files for files in diff_flags.side_files(args)]
    if flags.wants_screen(args) and args.fail_above is None:
        return _browse(paths, ranking, args)
    stacks = _prints_trees(args) or diff_flags.filters_need_stacks(args)
    options = flags.load_options(args, stacks=stacks, branches=ranking.compute is Compute.CYCLES)
    with progress_bars(args.quiet) as progress:
        profiles = load_together(paths, options, args.inline, progress)
        pairing, query = Pairing(profiles), diff_flags.diff_query(profiles, args)
        comparisons = [
            Comparison(pairing, sides, query, progress) for sides in diff_flags.event_sides(profiles, args)
        ]
    if not args.quiet:
        for profile in dict.fromkeys(profiles):
            print_notices(profile)
    # The verdict comes first, so that a reader who closes the pipe cannot turn a failure into a pass.
    failures = _failures(comparisons, ranking, args.fail_above)
    try:
        _print(comparisons, ranking, args)
        sys.stdout.flush()
    except BrokenPipeError:
        if not failures:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    for failure in failures:
        print(f"perftui: {failure}", file=sys.stderr)
    return REGRESSED if failures else 0


def _browse(paths: Sequence[str], ranking: Ranking, args: Namespace) -> int:
    """The table comes first and the stacks after it, unless it needs them or a file cannot be read twice."""
    annotating, whole = annotate_options(args), flags.load_options(args)
    diff_flags.diff_tree(args)  # so that a bad -g is refused before any file is read
    needs_all = diff_flags.filters_need_stacks(args) or ranking.compute is Compute.CYCLES
    is_lazy = not needs_all and all(path != "-" and os.path.isfile(path) for path in paths)
    options = replace(whole, stacks=False, branches=False) if is_lazy else whole
    distinct = list(dict.fromkeys(paths))

    def first_screen(loaded: list[Profile]) -> DiffScreen:
        profiles = [loaded[distinct.index(path)] for path in paths]
        events, query = diff_flags.event_sides(profiles, args), diff_flags.diff_query(profiles, args)
        diff = Diff(profiles, events, query, ranking, diff_flags.diff_layout(args), side=ranking.order or 1)
        diff = replace(diff, layout=replace(diff.layout, is_separated=False))
        recorded = [*profile.events for profile in loaded]
        has_more = any(event.has_branches or event.stack_source is not StackSource.NONE for event in recorded)
        reload = partial(load_together, paths, whole, args.inline) if is_lazy and has_more else None
        return DiffScreen(show_diff(diff, query, None, no_progress), annotating, reload)

    return browse(
        [(path, partial(load_profile, path, options, args.inline)) for path in distinct], first_screen
    )


def load_together(
    paths: Sequence[str], options: LoadOptions, inline: bool | None, progress: Progress
) -> list[Profile]:
    """A thread a core. The progress is that of all files together, and one failure stops the rest."""
    distinct = list(dict.fromkeys(paths))
    shares = {phase: dict.fromkeys(distinct, 0) for phase in Phase}
    stopped = Event()

    def report(path: str, phase: Phase, done: int, total: int) -> None:
        if stopped.is_set():
            raise Cancelled
        shares[phase][path] = 1000 * done // total if total else 0
        progress(phase, sum(shares[phase].values()), 1000 * len(distinct))

    pool = ThreadPoolExecutor(os.process_cpu_count())
    try:
        loaded = pool.map(lambda path: load_profile(path, options, inline, partial(report, path)), distinct)
        profiles = dict(zip(distinct, loaded, strict=True))
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
    return [profiles[path] for path in paths]


def _prints_trees(args: Namespace) -> bool:
    has_trees = diff_flags.diff_tree(args).style is not TreeStyle.NONE
    return bool(args.call_graph) and has_trees and args.output != "json"


def _print(comparisons: Sequence[Comparison], ranking: Ranking, args: Namespace) -> None:
    if args.output == "json":
        print(diff_json(comparisons, ranking, args.fail_above))
        return
    for number, table in enumerate([_table(comparison, ranking, args) for comparison in comparisons]):
        print_lines([""] * bool(number))
        print_lines(diff_lines(table, args.field_separator, args.quiet))


def _table(comparison: Comparison, ranking: Ranking, args: Namespace) -> RowsTable:
    layout = diff_flags.diff_layout(args)
    if ranking.compute is Compute.CYCLES:
        return CyclesTable(comparison, ranking, layout)
    if not _prints_trees(args):
        return DiffTable(comparison, ranking, layout)
    for profile in comparison.pairing.profiles:
        if not profile.has_stacks:
            raise PerftuiError(f"-g needs call stacks, and {profile.recording.path} has none; record with -g")
    sides = range(1, len(comparison.sides))
    tree_of = partial(tree_items, PairedTrees(comparison), ranking, comparison.query.tree, sides)
    return DiffTable(comparison, ranking, layout, tree_of)


def _failures(comparisons: Sequence[Comparison], ranking: Ranking, percent: float | None) -> list[str]:
    if percent is None:
        return []
    return [
        regression_line(comparison, side, row)
        for comparison in comparisons
        for side, row in regressions(comparison, ranked_rows(comparison, ranking), percent)
    ]
