"""The flags of `perftui diff`, and the comparison that they ask for."""

import os
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from perftui.app import flag_values, flags
from perftui.app.annotate_flags import add_annotate_flags
from perftui.app.report_flags import parse_fields
from perftui.core.analysis.diff.comparison import DEFAULT_SORT
from perftui.core.analysis.diff.event_pairs import pair_events
from perftui.core.analysis.diff.ranking import Compute, Ranking
from perftui.core.analysis.diff.runs import Run, Side
from perftui.core.analysis.query import Figure, FrameKey, Order, Query, TreeOptions, TreeStyle
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.errors import PerftuiError
from perftui.core.profile import Profile
from perftui.core.view.diff.columns import DiffLayout

DEFAULT_FILES = ("perf.data.old", "perf.data")
_REFUSED = (
    ("-D --dump-raw-trace", "use `perf report -D` on each file"),
    ("-v --verbose", "--json has the exact figures"),
    ("--cycles-hist", "annotate shows the least and the most cycles of each block"),
    ("--stream", "use `perftui report --branch-history` on each file"),
)


def add_diff_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    text = "the baseline, then those to compare with it (default: perf.data.old perf.data)"
    flags.completes_files(add("files", nargs="*", metavar="FILE", help=text))
    text = "runs of the new version; the files before --vs are then runs of the baseline"
    flags.completes_files(add("--vs", nargs="+", action="append", metavar="FILE", help=text))
    flags.add_output_flags(parser)
    add("--json", dest="output", action="store_const", const="json", help="print the rows as JSON")
    text = "exit 1 if a row grew, beyond noise, by more than this much of the baseline's total"
    add("--fail-above", type=flag_values.percentage, metavar="PERCENT", help=text)
    # -g takes no value of its own, or it would take a file. `settle_files` finds the value among them.
    text = "print call trees; may be followed by what --call-graph takes"
    add("-g", dest="call_graph", action="append_const", const={}, help=text)
    text = "graph|none, THRESHOLD[,LIMIT], callee|caller"
    add("--call-graph", action="append", type=flag_values.tree_changes, metavar="OPTIONS", help=text)

    add = parser.add_argument_group("rows and columns").add_argument
    text = "delta-abs (default), delta, absolute, ratio, wdiff:W1,W2 or cycles"
    add("-c", "--compute", type=_computation, default=Ranking(), metavar="HOW", help=text)
    text = "order by the result of file N (default: 1); 0 orders by the baseline"
    add("-o", "--order", type=flag_values.count, default=1, metavar="N", help=text)
    add("-s", "--sort", default="", metavar="KEYS", help="what makes a row (default: dso,symbol)")
    add("-b", "--baseline-only", action="store_true", help="only rows of the baseline that another file has")
    add("-p", "--period", action="store_true", help="add columns of periods")
    add("-F", "--formula", action="store_true", help="show how each result is computed")
    add("-t", "--field-separator", default="", metavar="SEP", help="put SEP between columns")
    add("-m", "--modules", action="store_true", help=SUPPRESS)  # what perftui always does

    flags.add_load_flags(parser)
    flags.add_filter_flags(parser, comms="-C", cpu=None)
    # Here --time takes a value for each file.
    parser.register("type", flag_values.time_ranges, _times_by_file)
    flags.add_transform_flags(parser)
    add_annotate_flags(parser)
    flags.refuse_flags(parser, _REFUSED)


def _computation(text: str) -> Ranking:
    name, _, weights = text.partition(":")
    if name not in Compute or bool(weights) != (name == Compute.WDIFF) or weights.count(",") != bool(weights):
        raise ArgumentTypeError(f"{text!r} is not delta, delta-abs, absolute, ratio, wdiff:W1,W2 or cycles")
    before, after = flag_values.numbers(weights or "1,1")
    return Ranking(Compute(name), (before, after))


def _times_by_file(text: str) -> list[flag_values.TimeRanges | None]:
    return [flag_values.time_ranges(part) if part.strip() else None for part in text.split(":")]


def settle_files(args: Namespace) -> None:
    """Takes the value of -g out of the files."""
    for word in list(args.files) if args.call_graph else ():
        if (len(word) > 1 or word.isdigit()) and not os.path.exists(word):
            with suppress(ArgumentTypeError):
                args.call_graph.append(flag_values.tree_changes(word))
                args.files.remove(word)


def side_files(args: Namespace) -> list[list[str]]:
    """The files of each side, the baseline first."""
    if args.vs:
        return [args.files or [DEFAULT_FILES[0]], *args.vs]
    return [[path] for path in [*DEFAULT_FILES[: max(2 - len(args.files), 0)], *args.files]]


def diff_ranking(args: Namespace) -> Ranking:
    if args.order >= (count := len(side_files(args))):
        raise PerftuiError(f"-o {args.order}: the files are numbered 0 to {count - 1}")
    ranking: Ranking = args.compute
    if ranking.compute is Compute.CYCLES and (args.output == "json" or args.call_graph or args.formula):
        raise PerftuiError("-c cycles lists blocks, and does not go with --json, -g or -F")
    return replace(ranking, order=args.order, baseline_only=args.baseline_only)


def diff_layout(args: Namespace) -> DiffLayout:
    return DiffLayout(args.period, args.formula, is_separated=bool(args.field_separator))


def diff_sort(text: str) -> tuple[str, ...]:
    asked = [key for key in parse_fields(text) if key in KEYS]
    return tuple(dict.fromkeys([*(DEFAULT_SORT if text.startswith("+") or not asked else ()), *asked]))


def diff_tree(args: Namespace) -> TreeOptions:
    tree = flag_values.tree_options(TreeOptions(order=Order.CALLEE), args.call_graph or ())
    for value in (tree.style, tree.key, tree.figure):
        if value not in (TreeStyle.GRAPH, TreeStyle.NONE, FrameKey.FUNCTION, Figure.PERCENT):
            raise PerftuiError(f"-g {value} is not supported in diff: its trees are graphs of functions")
    return tree


def filters_need_stacks(args: Namespace) -> bool:
    return bool(args.transforms) or "parent" in diff_sort(args.sort)


def diff_query(profiles: Sequence[Profile], args: Namespace) -> Query:
    return replace(_filters(profiles, args)[0], times=(), sort=diff_sort(args.sort), tree=diff_tree(args))


def event_sides(profiles: Sequence[Profile], args: Namespace) -> list[list[Side]]:
    """For each event that all files have, its sides. `profiles` are those of `side_files`, end to end."""
    times = [query.times for query in _filters(profiles, args)]
    tables = []
    for events in pair_events(profiles):
        runs = [Run(recording, event, times[recording]) for recording, event in enumerate(events)]
        sides = []
        for files in side_files(args):
            mine, runs = runs[: len(files)], runs[len(files) :]
            first = profiles[mine[0].recording].recording.path
            sides.append(Side(first if len(mine) == 1 else f"{first} and {len(mine) - 1} more", mine))
        tables.append(sides)
    return tables


def _filters(profiles: Sequence[Profile], args: Namespace) -> list[Query]:
    """For each file. One value of --time holds for all."""
    times = args.time or [None]
    if len(times) not in (1, len(profiles)):
        raise PerftuiError(f"--time has {len(times)} values between colons, for {len(profiles)} files")
    return [
        flags.filtered_query(profile, Namespace(**vars(args) | {"time": times[number % len(times)]}), (0,))
        for number, profile in enumerate(profiles)
    ]
